// Keeps what is derived from an immutable object, such as a back end's schedule or a copy on a device, so that all the
// users of that object compute it once.
#pragma once

#include <any>
#include <memory>
#include <mutex>
#include <typeindex>
#include <vector>

namespace frond {

// Any threads may use one cache. It keeps the latest value of each type, and older values while someone holds them.
class DerivedCache {
 public:
  DerivedCache() = default;
  // Values may point into the object that they were derived from, so its copies start with none.
  DerivedCache(const DerivedCache& /*other*/) noexcept {}
  DerivedCache& operator=(const DerivedCache& /*other*/) noexcept {  // NOLINT(bugprone-unhandled-self-assignment)
    entries_.clear();
    return *this;
  }
  ~DerivedCache() = default;

  // Returns the value for a key that compares equal, or else the shared pointer that make() returns. Other threads wait
  // while make() runs. All the values of one type must have keys of one type.
  template <class Value, class Key, class Make>
  std::shared_ptr<const Value> find_or_make(const Key& key, const Make& make) const {
    const std::scoped_lock lock(mutex_);
    const std::type_index type = typeid(Value);
    for (const Entry& entry : entries_) {
      if (entry.type != type || !(std::any_cast<const Key&>(entry.key) == key)) continue;
      if (const auto found = entry.value.lock()) return std::static_pointer_cast<const Value>(found);
    }
    for (Entry& entry : entries_)
      if (entry.type == type) entry.kept.reset();
    std::erase_if(entries_, [](const Entry& entry) { return entry.value.expired(); });
    std::shared_ptr<const Value> made = make();
    entries_.push_back({type, key, made, made});
    return made;
  }

  // From now on, the values that it has last only while someone holds them. None may point into another.
  void keep_only_what_is_used() const {
    const std::scoped_lock lock(mutex_);
    for (Entry& entry : entries_) entry.kept.reset();
  }

 private:
  struct Entry {
    std::type_index type;
    std::any key;
    std::weak_ptr<const void> value;
    std::shared_ptr<const void> kept;  // null once a later value of the type has been made
  };

  mutable std::recursive_mutex mutex_;
  mutable std::vector<Entry> entries_;
};

}  // namespace frond
