// Device memory. Each allocation ends at a guard page, and its first 16 MB start out poisoned.
struct Allocation {
  size_t bytes;
  int device;
};

static std::map<unsigned char *, Allocation> allocations;
static size_t bytesInUse[deviceCount];

API int hipMalloc(unsigned char **address, size_t bytes) {
  constexpr size_t alignment = 64, mostPoisoned = 16 << 20;
  Lock lock;
  if (bytes > memoryBytes - bytesInUse[currentDevice]) return outOfMemory;
  bytes = roundUp(bytes, alignment);
  size_t room = roundUp(bytes, pageBytes);
  unsigned char *pages = mapGuarded(room);
  if (!pages) return outOfMemory;
  memset(pages, poison, std::min(room, mostPoisoned));
  *address = pages + room - bytes;
  allocations[*address] = {bytes, currentDevice};
  bytesInUse[currentDevice] += bytes;
  return success;
}

API int hipFree(unsigned char *address) {
  Lock lock;
  auto found = allocations.find(address);
  if (found == allocations.end()) return invalidValue;
  finishAllStreams();
  auto [bytes, device] = found->second;
  size_t room = roundUp(bytes, pageBytes);
  munmap(address + bytes - room - pageBytes, room + 2 * pageBytes);
  bytesInUse[device] -= bytes;
  allocations.erase(found);
  return success;
}

API int hipHostMalloc(unsigned char **address, size_t bytes, unsigned) { return hipMalloc(address, bytes); }

API int hipHostFree(unsigned char *address) { return hipFree(address); }

API int hipMemGetInfo(size_t *available, size_t *total) {
  Lock lock;
  *available = memoryBytes - bytesInUse[currentDevice];
  *total = memoryBytes;
  return success;
}

API int hipMemcpyAsync(void *to, const void *from, size_t bytes, int, Stream *stream) {
  Lock lock;
  return streamOf(stream).add([=] {
    memcpy(to, from, bytes);
    return success;
  });
}

API int hipMemsetD8Async(void *to, unsigned char value, size_t bytes, Stream *stream) {
  Lock lock;
  return streamOf(stream).add([=] {
    memset(to, value, bytes);
    return success;
  });
}
