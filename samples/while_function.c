/* A function with a loop, called from another graph, which runs as a partial run: while_function.cpp in C. */
#include <reel/c_api.h>

#include <stdio.h>

/* After an error the calls that follow do nothing, so main checks it only where it matters. */
static reel_status* status;

static reel_tensor* new_int32(int32_t value) {
    return reel_tensor_new(REEL_I32, NULL, 0, &value, sizeof value, status);
}

/* Reads a tensor and deletes it. */
static int take_int32(reel_tensor* tensor) {
    int32_t value = 0;
    reel_tensor_read(tensor, &value, sizeof value, status);
    reel_tensor_delete(tensor);
    return value;
}

static reel_value placeholder(reel_builder* builder, const char* name) {
    return reel_add_placeholder(builder, name, REEL_I32, NULL, 0, status);
}

static reel_value constant(reel_builder* builder, int32_t value) {
    reel_tensor* tensor = new_int32(value);
    const reel_value added = reel_add_constant(builder, tensor, status);
    reel_tensor_delete(tensor);
    return added;
}

static reel_value binary(reel_builder* builder, const char* op, reel_value left, reel_value right) {
    return reel_add_op(builder, op, (reel_value[]){left, right}, 2, NULL, status);
}

/* while (a < b) a += 3; return a + c */
static reel_graph* build_function(void) {
    reel_builder* builder = reel_builder_new(status);
    const reel_value a = placeholder(builder, "a"), b = placeholder(builder, "b"), c = placeholder(builder, "c");

    /* The condition and the body are functions of the loop's values. */
    const reel_value values[] = {a, b}, below = binary(builder, "lt", a, b);
    const reel_value next[] = {binary(builder, "add", a, constant(builder, 3)), b};
    reel_graph* condition = reel_builder_to_graph(builder, "below", values, 2, &below, NULL, 1, status);
    reel_graph* body = reel_builder_to_graph(builder, "step", values, 2, next, NULL, 2, status);

    const reel_value sum = binary(builder, "add", reel_add_while(builder, condition, body, values, 2, status), c);
    reel_graph* function = reel_builder_to_graph(builder, "climb", NULL, 0, &sum, (const char*[]){"sum"}, 1, status);
    reel_graph_delete(condition);
    reel_graph_delete(body);
    reel_builder_delete(builder);
    return function;
}

static reel_graph* build_host(const reel_graph* function) {
    reel_builder* builder = reel_builder_new(status);
    const reel_value arguments[] = {constant(builder, 2), constant(builder, 10), placeholder(builder, "x")};
    const reel_value result = reel_add_call(builder, function, arguments, 3, status);
    reel_graph* host = reel_builder_to_graph(builder, "host", NULL, 0, &result, (const char*[]){"result"}, 1, status);
    reel_builder_delete(builder);
    return host;
}

static void print_graph(const reel_graph* graph) {
    char* text = reel_graph_to_string(graph, status);
    if (text) printf("%s\n\n", text);
    reel_string_delete(text);
}

static void print_climb(const reel_graph* function, int a, int b) {
    reel_tensor *inputs[] = {new_int32(a), new_int32(b), new_int32(3)}, *sum;
    const reel_feed feeds[] = {{"a", inputs[0]}, {"b", inputs[1]}, {"c", inputs[2]}};
    if (reel_graph_run(function, feeds, 3, (const char*[]){"sum"}, &sum, 1, status) == REEL_OK)
        printf("climb(%d, %d, 3) = %d\n", a, b, take_int32(sum));
    for (int i = 0; i < 3; ++i) reel_tensor_delete(inputs[i]);
}

static void print_partial_run(const reel_graph* host) {
    const char *feed = "x", *fetch = "result";
    reel_tensor *three = new_int32(3), *result;
    reel_partial_run* run = reel_partial_run_new(host, &feed, 1, &fetch, 1, status);
    reel_partial_run_step(run, &(reel_feed){feed, three}, 1, NULL, NULL, 0, status);
    if (reel_partial_run_step(run, NULL, 0, &fetch, &result, 1, status) == REEL_OK)
        printf("a partial run of host that feeds 3 gives\n%d\n", take_int32(result));
    reel_partial_run_delete(run);
    reel_tensor_delete(three);
}

int main(void) {
    status = reel_status_new();
    reel_graph *function = build_function(), *host = build_host(function);
    print_graph(function);
    print_graph(host);

    /* The loop's passes are decided on each run. */
    const int bounds[][2] = {{2, 11}, {2, 12}, {-7, 3000}, {5, 5}, {9, -1}};
    for (size_t i = 0; i < sizeof bounds / sizeof *bounds; ++i) print_climb(function, bounds[i][0], bounds[i][1]);
    print_partial_run(host);

    const int failed = reel_status_code(status) != REEL_OK;
    if (failed) fprintf(stderr, "%s\n", reel_status_message(status));
    reel_graph_delete(host);
    reel_graph_delete(function);
    reel_status_delete(status);
    return failed;
}
