// The C functions that describe, store and run graphs.
#include "handles.hpp"

#include <reel/saved/graph_file.hpp>

using namespace reel;
using namespace reel::c_api;

namespace {

reel_info info_at(const std::vector<Graph::Port>& ports, size_t index) {
    if (index >= ports.size()) refuse("the graph has ", ports.size(), ", so none has the index ", index);
    return info_of(ports[index]);
}

Graph runner(const HeldGraph& held) { return held.graph; }
PartialRun runner(const PartialRun& run) { return run; }

template <class Handle>
reel_code run_by_name(const char* function, const Handle* handle, const reel_feed* feeds, size_t feed_count,
                      const char* const* fetches, reel_tensor** results, size_t fetch_count, reel_status* status) {
    const LeanSpan<reel_tensor*> slots(results, results ? fetch_count : 0);
    for (reel_tensor*& slot : slots) slot = nullptr;
    const reel_code code = attempt(function, status, [&] {
        const auto held = object_of(handle);
        Feeds given;
        for (const reel_feed& feed : list_of("feeds", feeds, feed_count))
            given.list.push_back({text_of("feeds[].name", feed.name), *object_of(feed.tensor)});
        const std::vector<std::string> names = texts_of("fetches", fetches, fetch_count);
        list_of("results", results, fetch_count);
        const NamedTensors fetched = runner(*held).run(given, names);
        for (size_t i = 0; i < fetch_count; ++i) slots[i] = new_handle<reel_tensor>(fetched.at(names[i]));
    });
    if (code != REEL_OK)
        for (reel_tensor*& slot : slots) delete_handle(std::exchange(slot, nullptr));
    return code;
}

} // namespace

void reel_graph_delete(reel_graph* graph) { delete_handle(graph); }

size_t reel_graph_input_count(const reel_graph* graph, reel_status* status) {
    return result_of(__func__, status, [&] { return object_of(graph)->inputs.size(); });
}

size_t reel_graph_output_count(const reel_graph* graph, reel_status* status) {
    return result_of(__func__, status, [&] { return object_of(graph)->outputs.size(); });
}

reel_info reel_graph_input(const reel_graph* graph, size_t index, reel_status* status) {
    return result_of(__func__, status, [&] { return info_at(object_of(graph)->inputs, index); });
}

reel_info reel_graph_output(const reel_graph* graph, size_t index, reel_status* status) {
    return result_of(__func__, status, [&] { return info_at(object_of(graph)->outputs, index); });
}

char* reel_graph_to_string(const reel_graph* graph, reel_status* status) {
    return result_of(__func__, status, [&] { return new_string(to_string(object_of(graph)->graph)); });
}

reel_code reel_graph_save(const reel_graph* graph, const char* path, reel_status* status) {
    return attempt(
        __func__, status, [&] { io::save(text_of("path", path), object_of(graph)->graph); }, REEL_FILE_ERROR);
}

reel_graph* reel_graph_load(const char* path, reel_status* status) {
    const auto load = [&] { return new_handle<reel_graph>(io::load_graph(text_of("path", path))); };
    return result_of(__func__, status, load, REEL_FILE_ERROR);
}

reel_code reel_graph_run(const reel_graph* graph, const reel_feed* feeds, size_t feed_count, const char* const* fetches,
                         reel_tensor** results, size_t fetch_count, reel_status* status) {
    return run_by_name(__func__, graph, feeds, feed_count, fetches, results, fetch_count, status);
}

reel_partial_run* reel_partial_run_new(const reel_graph* graph, const char* const* feeds, size_t feed_count,
                                       const char* const* fetches, size_t fetch_count, reel_status* status) {
    return result_of(__func__, status, [&] {
        return new_handle<reel_partial_run>(object_of(graph)->graph, texts_of("feeds", feeds, feed_count),
                                            texts_of("fetches", fetches, fetch_count));
    });
}

void reel_partial_run_delete(reel_partial_run* run) { delete_handle(run); }

reel_code reel_partial_run_step(reel_partial_run* run, const reel_feed* feeds, size_t feed_count,
                                const char* const* fetches, reel_tensor** results, size_t fetch_count,
                                reel_status* status) {
    return run_by_name(__func__, run, feeds, feed_count, fetches, results, fetch_count, status);
}
