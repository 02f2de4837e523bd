#include "handles.hpp"

#include <reel/core/apply.hpp>
#include <reel/ops/generator.hpp>
#include <reel/runtime/threads.hpp>

#include <cstring>
#include <mutex>
#include <unordered_map>

namespace reel::c_api {
namespace {

struct Registry {
    struct Entry {
        const char* kind = nullptr;
        std::shared_ptr<void> object;
    };

    std::mutex mutex;
    std::unordered_map<const void*, Entry> entries;
    std::uintptr_t issued = 0;
};

Registry& registry() {
    // Never destroyed: at exit, the deleters of foreign memory may be gone.
    static Registry& one = *new Registry;
    return one;
}

Registry::Entry entry_of(const void* handle) {
    const std::lock_guard lock(registry().mutex);
    const auto found = registry().entries.find(handle);
    return found == registry().entries.end() ? Registry::Entry() : found->second;
}

std::shared_ptr<Status> find_status(const reel_status* status) {
    return std::static_pointer_cast<Status>(find_object(Kind<reel_status>::name, status));
}

reel_code report(Status* status, reel_code code, const char* function, const char* message) noexcept {
    if (!status) return code;
    status->code = code;
    try {
        status->message = function ? joined(function, ": ", message) : message;
    } catch (...) {
        status->message = "out of memory"; // short enough to need none
    }
    return code;
}

} // namespace

void* register_object(const char* kind, std::shared_ptr<void> object) {
    const std::lock_guard lock(registry().mutex);
    // Aligned and past the first page, since some languages check that of a pointer.
    void* const handle = std::bit_cast<void*>(0x10000 + 16 * registry().issued++);
    registry().entries[handle] = {kind, std::move(object)};
    return handle;
}

std::shared_ptr<void> find_object(const char* kind, const void* handle) noexcept {
    Registry::Entry entry = entry_of(handle);
    return entry.kind == kind ? std::move(entry.object) : nullptr;
}

void forget_object(const char* kind, const void* handle) noexcept {
    // It is destroyed after the lock is released, since a deleter may call the library.
    const std::shared_ptr<void> object = find_object(kind, handle);
    const std::lock_guard lock(registry().mutex);
    if (object) registry().entries.erase(handle);
}

void refuse_handle(const char* kind, const void* handle) {
    const char* const actual = entry_of(handle).kind;
    throw Refusal(REEL_INVALID_HANDLE, !handle  ? joined("the ", kind, " is null; did the call that made it fail?")
                                       : actual ? joined("needs a ", kind, ", but was given a ", actual)
                                                : joined("the ", kind, " has been deleted, or never was one"));
}

reel_code attempt(const char* function, reel_status* status, detail::FunctionRef<> work, reel_code code) noexcept {
    const std::shared_ptr<Status> held = find_status(status);
    if (status && !held) return REEL_INVALID_HANDLE;
    if (held && held->code != REEL_OK) return held->code;
    try {
        const NoGrad untracked;
        const detail::Setting<detail::Tracer*> untraced(detail::tracer, nullptr);
        work();
        return REEL_OK;
    } catch (const Refusal& refusal) {
        return report(held.get(), refusal.code, function, refusal.what());
    } catch (const Error& error) {
        return report(held.get(), code, nullptr, error.what());
    } catch (const std::exception& error) {
        return report(held.get(), REEL_SYSTEM_ERROR, function, error.what());
    } catch (...) {
        return report(held.get(), REEL_SYSTEM_ERROR, function, "an unknown exception");
    }
}

std::string text_of(const char* what, const char* text) {
    if (!text) refuse("`", what, "` is null");
    return text;
}

std::vector<std::string> texts_of(const char* what, const char* const* texts, size_t count) {
    std::vector<std::string> all;
    for (const char* text : list_of(what, texts, count)) {
        if (!text) refuse("`", what, "[", all.size(), "]` is null");
        all.emplace_back(text);
    }
    return all;
}

char* new_string(const std::string& text) {
    char* const copy = new char[text.size() + 1];
    std::memcpy(copy, text.c_str(), text.size() + 1);
    return copy;
}

} // namespace reel::c_api

using namespace reel::c_api;

int reel_c_api_version() { return REEL_C_API_VERSION; }
const char* reel_version() { return REEL_VERSION; }

reel_status* reel_status_new() {
    return result_of(__func__, nullptr, [] { return new_handle<reel_status>(); });
}

void reel_status_delete(reel_status* status) { delete_handle(status); }

reel_code reel_status_code(const reel_status* status) {
    const auto held = find_status(status);
    return held ? held->code : REEL_INVALID_HANDLE;
}

const char* reel_status_message(const reel_status* status) {
    const auto held = find_status(status);
    return held ? held->message.c_str() : "the status is null, or has been deleted";
}

void reel_status_clear(reel_status* status) {
    if (const auto held = find_status(status)) *held = {};
}

void reel_string_delete(char* text) { delete[] text; }

reel_code reel_manual_seed(uint64_t seed, reel_status* status) {
    return attempt(__func__, status, [&] { reel::manual_seed(seed); });
}

reel_code reel_set_num_threads(int count, reel_status* status) {
    return attempt(__func__, status, [&] { reel::set_num_threads(count); });
}
