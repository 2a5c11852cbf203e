#include "sparse/solver/gpu_loader.hpp"

#include <dlfcn.h>
#include <link.h>

#include <cstring>

#include "misc/error.hpp"
#include "sparse/solver/gpu_fork.hpp"
#include "sparse/solver/modules.hpp"

namespace frond {
namespace {

constexpr const char* driver_name = "libcuda.so.1";

// What is needed of cuda.h, which a build without CUDA lacks.
struct Driver {
  int (*start)(unsigned);
  int (*get_pointer_attributes)(unsigned, int*, void**, std::uintptr_t);
  int (*get_device)(int*);
  int (*get_name)(char*, int, int);
  int (*get_uuid)(unsigned char*, int);
  int (*get_memory)(std::size_t*, std::size_t*);
};

// Null unless the process has loaded the driver. Every call of the solver asks, and dlopen would search the disk, so
// this looks through the loaded objects, and only when there are new ones.
const Driver* loaded_driver() {
  if (is_gpu_left_behind()) return nullptr;
  thread_local unsigned long long objects_seen = 0;
  thread_local bool found = false;
  const auto look = [](dl_phdr_info* object, std::size_t /*size*/, void* count) {
    *static_cast<unsigned long long*>(count) = object->dlpi_adds;
    if (object->dlpi_adds == objects_seen) return 1;
    found = std::strstr(object->dlpi_name, "libcuda.so") != nullptr;
    return int(found);
  };
  if (!found) {
    unsigned long long count = 0;
    dl_iterate_phdr(look, &count);
    objects_seen = count;
  }
  if (!found) return nullptr;
  static const Driver driver = [] {
    void* library = dlopen(driver_name, RTLD_LAZY);
    Driver functions{};
    const auto find = [&]<class Function>(Function*& function, const char* name) {
      function = reinterpret_cast<Function*>(dlsym(library, name));
      return function != nullptr;
    };
    const bool is_whole = library && find(functions.start, "cuInit") &&
                          find(functions.get_pointer_attributes, "cuPointerGetAttributes") &&
                          find(functions.get_device, "cuCtxGetDevice") && find(functions.get_name, "cuDeviceGetName") &&
                          find(functions.get_uuid, "cuDeviceGetUuid_v2") &&
                          find(functions.get_memory, "cuMemGetInfo_v2");
    return is_whole ? functions : Driver{};
  }();
  return driver.get_device ? &driver : nullptr;
}

// The driver refuses to start in a child whose parent had started it, be that through Frond or not. The module will
// report any other failure in the driver's own words.
void start_cuda() {
  constexpr int success = 0, not_initialized = 3;
  const Driver* driver = loaded_driver();
  if (!driver) return;
  note_cuda_started(true);  // already, in case another thread forks meanwhile
  const int status = driver->start(0);
  note_cuda_started(status == success);
  if (status == not_initialized) refuse_gpu_after_fork();
}

// It stays loaded, since the CUDA runtime inside it must outlive every solver.
const GpuModule& load_module() {
  if (!has_gpu_driver()) fail(ErrorCode::device_failure, "there is no GPU: no CUDA driver is installed");
  void* entry = load_entry("libfrond_cuda.so", "frond_gpu_module", "the GPU back end");
  start_cuda();
  return *reinterpret_cast<decltype(&frond_gpu_module)>(entry)();
}

}  // namespace

bool has_gpu_driver() { return dlopen(driver_name, RTLD_LAZY) != nullptr; }

const GpuModule& gpu_module() {
  if (is_gpu_left_behind()) refuse_gpu_after_fork();
  static const GpuModule& module = load_module();
  return module;
}

int device_of(const void* data) {
  const Driver* driver = data ? loaded_driver() : nullptr;
  if (!driver) return none;
  constexpr int memory_type = 2, device_ordinal = 9, device_memory = 2;
  int type = 0, device = none;
  std::array attributes{memory_type, device_ordinal};
  std::array<void*, 2> results{&type, &device};
  const int status =
      driver->get_pointer_attributes(2, attributes.data(), results.data(), reinterpret_cast<std::uintptr_t>(data));
  return status == 0 && type == device_memory ? device : none;
}

int current_device() {
  const Driver* driver = loaded_driver();
  int device = none;
  return driver && driver->get_device(&device) == 0 ? device : none;
}

DeviceState current_device_state() {
  const Driver* driver = loaded_driver();
  DeviceState state;
  std::size_t total = 0;
  if (!driver || driver->get_name(state.name.letters.data(), int(state.name.letters.size()), current_device()) != 0 ||
      driver->get_uuid(state.uuid.data(), current_device()) != 0 || driver->get_memory(&state.free_bytes, &total) != 0)
    fail(ErrorCode::device_failure, "the GPU failed to describe itself");
  return state;
}

}  // namespace frond
