#include "../io/files.hpp"
#include "support.hpp"

#include <cstring>
#include <thread>

namespace reel::testing {

TEST_CASE_METHOD(FromC, "a status keeps its first error, and later calls do nothing") {
    CHECK(reel_c_api_version() == REEL_C_API_VERSION);
    CHECK(std::strchr(reel_version(), '.') != nullptr);
    CHECK(op("matmul", {placeholder("a", {2, 3}), placeholder("b", {2, 3})}) == 0);
    CHECK(placeholder("c") == 0);
    CHECK(reel_manual_seed(1, status) == REEL_INVALID_ARGUMENT);
    CHECK(std::string(reel_status_message(status)).starts_with("matmul: inner sizes differ"));
    reel_status_clear(status);
    CHECK(placeholder("c") != 0);
    CHECK(reel_add_op(builder, "relu", nullptr, 0, nullptr, nullptr) == 0);
    CHECK(reel_add_integer(builder, 1, nullptr) != 0);
}

TEST_CASE_METHOD(FromC, "null, deleted and wrong handles are errors") {
    reel_tensor* const gone = handle(ones({2}));
    reel_tensor_delete(gone);
    reel_tensor_delete(gone);
    reel_tensor_delete(reinterpret_cast<reel_tensor*>(builder));
    reel_graph_delete(nullptr);
    CHECK_STATUS(reel_tensor_info(gone, status), REEL_INVALID_HANDLE, "reel_tensor_info: the tensor has been deleted");
    CHECK_STATUS(reel_graph_to_string(nullptr, status), REEL_INVALID_HANDLE, "the graph is null");
    CHECK_STATUS(reel_graph_input_count(reinterpret_cast<reel_graph*>(builder), status), REEL_INVALID_HANDLE,
                 "needs a graph, but was given a builder");
    CHECK_STATUS(reel_partial_run_step(nullptr, nullptr, 0, nullptr, nullptr, 0, status), REEL_INVALID_HANDLE, "null");
    CHECK(reel_manual_seed(1, reinterpret_cast<reel_status*>(gone)) == REEL_INVALID_HANDLE);
    CHECK(reel_status_code(nullptr) == REEL_INVALID_HANDLE);

    const reel_value x = placeholder("x");
    const FromC other;
    CHECK_STATUS(op("neg", {other.placeholder("x")}), REEL_INVALID_HANDLE, "not one of this builder's");
    CHECK_STATUS(op("neg", {x + 1}), REEL_INVALID_HANDLE, "not one of this builder's");
    CHECK_STATUS(op("linear", {x, x, 0}), REEL_INVALID_HANDLE, "a value is 0");
    CHECK_STATUS(graph({}, {REEL_NONE}), REEL_INVALID_HANDLE, "optional inputs");
    CHECK_REFUSED(reel_add_op(builder, "neg", nullptr, 1, nullptr, status), "`inputs` is null");
    CHECK_REFUSED(op(nullptr, {x}), "`op` is null");
    CHECK_REFUSED(reel_result(builder, x, 1, status), "index 1");
    CHECK_REFUSED(reel_graph_output(graph({}, {x}), 1, status), "index 1");
    CHECK_REFUSED(reel_set_num_threads(-1, status), "set_num_threads");
}

TEST_CASE_METHOD(FromC, "any values of a builder can become a function") {
    const reel_value x = placeholder("x", {4}), y = placeholder("y", {2});
    reel_builder_set_scope(builder, "halves", status);
    const reel_value left = op("chunk", {x}, "count=2"), right = reel_result(builder, left, 1, status);
    const reel_value product = op("mul", {op("sub", {left, right}), y});
    CHECK(reel_result_count(builder, right, status) == 2);
    CHECK(reel_value_info(builder, product, status).shape[0] == 2);

    const Tensor four = arange(4, f32), two = tensor({1.F, 10.F});
    reel_graph *const whole = graph({}, {product, y}), *const cut = graph({y, right, x}, {product});
    CHECK_THAT(run(whole, {four, two}), equals(two * -2));
    CHECK_THAT(run(cut, {two, two, four}), equals(tensor({-1.F, -90.F})));
    char* const text = reel_graph_to_string(cut, status);
    CHECK_THAT(text, Catch::Matchers::ContainsSubstring("halves/sub = sub(halves/slice, input1): f32[2]"));
    reel_string_delete(text);

    const Values arguments{constant(four), y};
    const reel_value called = reel_add_call(builder, whole, arguments.data(), 2, status);
    reel_graph_delete(whole);
    CHECK_THAT(run(graph({}, {called}), {two}), equals(two * -2));

    CHECK_REFUSED(graph({x}, {product}), "the placeholder \"y\"");
    CHECK_REFUSED(graph({x, x}, {x}), "twice");
    CHECK_REFUSED(graph({}, {integer(1)}), "reel_add_constant");
    CHECK_REFUSED(placeholder("x"), "a name of its own");
    CHECK_REFUSED(reel_add_call(builder, cut, arguments.data(), 2, status), "takes 3 inputs, not 2");
}

TEST_CASE_METHOD(FromC, "loops and branches nest, and survive a file") {
    const Values values{placeholder("n", {}, i64), placeholder("steps", {}, i64)};
    const reel_value n = values[0], is_odd = op("remainder", {n, integer(2)});
    reel_graph* const triple = graph({n}, {op("add", {op("mul", {n, integer(3)}), integer(1)})});
    reel_graph* const halve = graph({n}, {op("floor_divide", {n, integer(2)})});
    reel_graph* const goes_on = graph(values, {op("gt", {n, integer(1)})});
    reel_graph* const body = graph(
        values, {reel_add_cond(builder, is_odd, triple, halve, &n, 1, status), op("add", {values[1], integer(1)})});
    const Values first{n, constant(tensor(0))};
    const reel_value last = reel_add_while(builder, goes_on, body, first.data(), 2, status);
    reel_graph* const collatz = graph({}, {reel_result(builder, last, 1, status)});
    CHECK(run(collatz, {tensor(1)}).item<int>() == 0);

    const TemporaryFolder folder;
    const std::string path = folder / "collatz";
    CHECK_STATUS(reel_graph_load(path.c_str(), status), REEL_FILE_ERROR, "collatz");
    reel_graph_save(collatz, path.c_str(), status);
    CHECK(run(graphs.emplace_back(reel_graph_load(path.c_str(), status)), {tensor(27)}).item<int>() == 111);

    CHECK_REFUSED(reel_add_while(builder, body, body, first.data(), 2, status), "one boolean");
    CHECK_REFUSED(reel_add_while(builder, goes_on, goes_on, first.data(), 2, status), "returns 1");
    CHECK_REFUSED(reel_add_while(builder, goes_on, body, nullptr, 0, status), "at least one value");
    CHECK_REFUSED(reel_add_cond(builder, first[1], triple, goes_on, &n, 1, status), "(i64[]) -> (i64[])");
    CHECK_REFUSED(reel_add_cond(builder, constant(ones({2})), triple, halve, &n, 1, status), "one element");
}

TEST_CASE_METHOD(FromC, "a model that C++ saved runs from C") {
    const nn::Sequential model{nn::Dense(3, 4), nn::ReLU(), nn::Dense(4, 2)};
    const Tensor x = randn({5, 3}), expected = model(x).detach();
    const TemporaryFolder folder;
    const std::string path = folder / "model";
    io::save(path, trace([&](Tensor input) { return model(input); }).graph(x));
    reel_graph* const loaded = graphs.emplace_back(reel_graph_load(path.c_str(), status));
    CHECK_THAT(run(loaded, {x}), near(expected));
    const reel_value input = placeholder("x", x.shape());
    CHECK_THAT(run(graph({}, {op("neg", {reel_add_call(builder, loaded, &input, 1, status)})}), {x}), near(-expected));
}

TEST_CASE_METHOD(FromC, "a partial run from C survives a broken rule and its graph") {
    const reel_value a = placeholder("a"), twice = op("add", {a, a});
    reel_graph* const both = graph({}, {twice, op("mul", {twice, placeholder("b")})});
    const char *const inputs[] = {"a", "b"}, *const outputs[] = {"output0", "output1"};
    reel_partial_run* const partial = reel_partial_run_new(both, inputs, 2, outputs, 2, status);
    reel_graph_delete(both);
    const reel_feed feeds[] = {{"a", handle(tensor(2.F))}, {"b", handle(tensor(5.F))}};
    reel_tensor* results[] = {tensors[0], tensors[0]};
    CHECK_REFUSED(reel_partial_run_step(partial, feeds, 1, outputs, results, 2, status), "depends on feed \"b\"");
    CHECK(results[0] == nullptr);
    CHECK_REFUSED(reel_partial_run_step(partial, feeds, 1, outputs, nullptr, 1, status), "`results` is null");
    for (const int i : {0, 1})
        reel_partial_run_step(partial, feeds + i, 1, outputs + i, &tensors.emplace_back(), 1, status);
    CHECK(read(tensors[2]).item<float>() == 4);
    CHECK(read(tensors[3]).item<float>() == 20);
    CHECK_REFUSED(reel_partial_run_step(partial, nullptr, 0, nullptr, nullptr, 0, status), "has ended");
    reel_partial_run_delete(partial);
}

TEST_CASE_METHOD(FromC, "threads may share a builder") {
    const reel_value x = placeholder("x");
    Values ends(2, x);
    const auto extend = [&](reel_value* end) {
        for (int i = 0; i < 500; ++i) *end = reel_add_op(builder, "add", Values{*end, x}.data(), 2, nullptr, nullptr);
    };
    std::thread other(extend, &ends[1]);
    extend(&ends[0]);
    other.join();
    CHECK(run(graph({}, {op("add", ends)}), {tensor(1.F)}).item<float>() == 1002);
}

} // namespace reel::testing
