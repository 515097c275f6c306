// Streams, events and graphs. Work runs as late as it may, when something waits
// for it, so that a missing wait gives a wrong answer as it might on a GPU.
using Work = std::function<int()>;

struct Graph {
  vector<Work> work;
  vector<vector<size_t>> after;  // for each of work, what it depends on

  // Appends a node to order, after all that it needs, the latest of those first.
  void place(size_t last, vector<bool> &placed, vector<Work> &order) const {
    for (vector<size_t> path = {last}; !path.empty();) {
      size_t node = path.back(), next = node;
      for (size_t before : after[node]) {
        if (!placed[before] && (next == node || before > next)) next = before;
      }
      if (next != node) {
        path.push_back(next);
        continue;
      }
      if (!placed[node]) order.push_back(work[node]);
      placed[node] = true;
      path.pop_back();
    }
  }

  // The order that the edges allow and that is least like the capture's, so that a missing edge shows.
  vector<Work> latestFirst() const {
    vector<Work> order;
    vector<bool> placed(work.size());
    for (size_t node = work.size(); node-- > 0;) place(node, placed, order);
    return order;
  }
};

struct Stream {
  vector<Work> work;
  size_t started = 0;    // how many of work
  size_t discarded = 0;  // how many came before work
  int status = success;  // the first failure since the last wait
  Graph *capture = nullptr;
  vector<size_t> frontier;  // the nodes of capture that the next one depends on

  size_t end() const { return discarded + work.size(); }

  void runUntil(size_t position) {
    while (discarded + started < position) {
      Work next = std::move(work[started++]);
      if (status == success) status = next();
    }
    if (started < work.size()) return;
    discarded += started;
    started = 0;
    work.clear();
  }

  int add(Work next) {
    constexpr size_t depth = 1024;
    (capture ? capture->work : work).push_back(std::move(next));
    if (capture) {
      capture->after.push_back(frontier);
      frontier = {capture->work.size() - 1};
    }
    if (work.size() >= depth) runUntil(end());
    return success;
  }
};

struct Event {
  Stream *stream = nullptr;
  size_t position = 0;
  Graph *capture = nullptr;
  vector<size_t> frontier;
  double milliseconds = 0;
};

// Streams and events are never deleted, as queued work may refer to them.
static Stream defaultStream;
static vector<Stream *> streams = {&defaultStream};

static Stream &streamOf(Stream *handle) { return handle ? *handle : defaultStream; }

static void finishAllStreams() {
  for (Stream *stream : streams) stream->runUntil(stream->end());
}

API int hipStreamCreateWithFlags(Stream **stream, unsigned) {
  Lock lock;
  streams.push_back(*stream = new Stream);
  return success;
}

API int hipStreamSynchronize(Stream *handle) {
  Lock lock;
  Stream &stream = streamOf(handle);
  if (stream.capture) return notCapturable;
  stream.runUntil(stream.end());
  int status = stream.status;
  stream.status = success;
  return status;
}

API int hipStreamDestroy(Stream *stream) {
  Lock lock;
  stream->runUntil(stream->end());
  for (Stream *&entry : streams) {
    if (entry != stream) continue;
    entry = streams.back();
    streams.pop_back();
    return success;
  }
  return invalidValue;
}

// Each query moves the stream on by one step, so polling ends.
API int hipStreamQuery(Stream *handle) {
  Lock lock;
  Stream &stream = streamOf(handle);
  if (stream.capture) return notCapturable;
  if (stream.work.empty()) return success;
  stream.runUntil(stream.discarded + stream.started + 1);
  return notReady;
}

API int hipEventCreateWithFlags(Event **event, unsigned) {
  *event = new Event;
  return success;
}

API int hipEventDestroy(Event *) { return success; }

API int hipEventRecord(Event *event, Stream *handle) {
  Lock lock;
  Stream &stream = streamOf(handle);
  *event = {&stream, stream.end() + 1, stream.capture, stream.frontier};
  if (stream.capture) return success;
  return stream.add([event] {
    timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    event->milliseconds = now.tv_sec * 1e3 + now.tv_nsec / 1e6;
    return success;
  });
}

API int hipEventSynchronize(Event *event) {
  Lock lock;
  if (event->capture) return notCapturable;
  if (!event->stream) return success;
  event->stream->runUntil(event->position);
  return event->stream->status;
}

API int hipEventElapsedTime(float *milliseconds, Event *from, Event *to) {
  Lock lock;
  if (!from->milliseconds || !to->milliseconds) return notReady;
  *milliseconds = to->milliseconds - from->milliseconds;
  return success;
}

API int hipStreamWaitEvent(Stream *handle, Event *event, unsigned) {
  Lock lock;
  Stream &stream = streamOf(handle);
  if (event->capture) stream.capture = event->capture;
  stream.frontier.insert(stream.frontier.end(), event->frontier.begin(), event->frontier.end());
  if (event->capture || !event->stream || event->stream == &stream) return success;
  return stream.add([point = *event] {
    point.stream->runUntil(point.position);
    return success;
  });
}

API int hipStreamBeginCapture(Stream *stream, int) {
  Lock lock;
  if (!stream || stream->capture) return notCapturable;
  stream->capture = new Graph;
  return success;
}

API int hipStreamEndCapture(Stream *origin, Graph **graph) {
  Lock lock;
  if (!origin || !origin->capture) return invalidValue;
  *graph = origin->capture;
  for (Stream *stream : streams) {
    if (stream->capture != *graph) continue;
    stream->capture = nullptr;
    stream->frontier.clear();
  }
  return success;
}

API int hipGraphInstantiateWithFlags(Graph **executable, Graph *graph, unsigned long long) {
  *executable = new Graph{graph->latestFirst(), {}};
  return success;
}

API int hipGraphDestroy(Graph *graph) {
  delete graph;
  return success;
}

API int hipGraphExecDestroy(Graph *executable) { return hipGraphDestroy(executable); }

API int hipGraphLaunch(Graph *executable, Stream *stream) {
  Lock lock;
  for (const Work &work : executable->work) streamOf(stream).add(work);
  return success;
}
