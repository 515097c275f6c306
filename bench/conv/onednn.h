// A convolution by oneDNN, in the layouts that it prefers.

typedef struct Peer Peer;

typedef struct {
  int batch, in, size, out, positions, taps, stride, groups;
  int direction;  // as dnn.ConvDirection
  int threads;
} PeerShape;

#ifdef __cplusplus
extern "C" {
#endif

// peer_open reorders x, w and y, which are channels-last. It returns NULL if oneDNN refuses.
Peer* peer_open(PeerShape shape, float* x, float* w, float* y);
// peer_time returns the seconds that one run took, of so many back to back.
double peer_time(Peer* peer, int runs);
// peer_close reorders the result to out, channels-last.
void peer_close(Peer* peer, float* out);
const char* peer_name(Peer* peer);

#ifdef __cplusplus
}
#endif
