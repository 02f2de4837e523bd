/* reel for C99, and through it for other languages. It is part of the compiled library. See docs/c-api.md.
 *
 * Errors. A call that fails puts the reason in its last argument, and returns NULL, 0 or the code. A call that finds an
 * error there does nothing, so one check serves a series of calls. The status may be NULL.
 *
 * Handles. Each is deleted once, in any order. A null, deleted or wrong handle is an error, and deleting one does
 * nothing. Any thread may use any handle, but only one at a time a status. */
#ifndef REEL_C_API_H
#define REEL_C_API_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
/* NOLINTBEGIN(modernize-use-using) */

/* Grows when functions are added. None is ever changed or removed. */
#define REEL_C_API_VERSION 1

/* Those of the library that is loaded: its REEL_C_API_VERSION, and its release, such as "0.1.0". */
int reel_c_api_version(void);
const char* reel_version(void);

/* Status */

typedef struct reel_status reel_status;
typedef int32_t reel_code;
enum {
    REEL_OK,
    /* A rule of the call or of an op is broken, now or while a graph runs. */
    REEL_INVALID_ARGUMENT,
    REEL_INVALID_HANDLE,
    REEL_FILE_ERROR,
    /* The system refused something, such as memory or a thread. */
    REEL_SYSTEM_ERROR
};

reel_status* reel_status_new(void);
void reel_status_delete(reel_status* status);
reel_code reel_status_code(const reel_status* status);
/* Empty for REEL_OK. It lasts until the status changes. */
const char* reel_status_message(const reel_status* status);
void reel_status_clear(reel_status* status);

/* Settings of the process */

reel_code reel_manual_seed(uint64_t seed, reel_status* status);
reel_code reel_set_num_threads(int count, reel_status* status);

/* Tensors, which never change */

typedef struct reel_tensor reel_tensor;
typedef int32_t reel_dtype;
enum { REEL_BOOLEAN = 1, REEL_U8, REEL_I32, REEL_I64, REEL_F32, REEL_F64, REEL_F16, REEL_BF16 };

/* The pointers last as long as the handle that was asked. */
typedef struct reel_info {
    /* Of a placeholder, input or output, and otherwise empty. */
    const char* name;
    reel_dtype dtype;
    size_t rank;
    const int64_t* shape;
    size_t bytes;
} reel_info;

/* A copy of the elements, which are in row-major order and fill exactly `bytes`. A boolean is one byte. */
reel_tensor* reel_tensor_new(reel_dtype dtype, const int64_t* shape, size_t rank, const void* elements, size_t bytes,
                             reel_status* status);
void reel_tensor_delete(reel_tensor* tensor);
reel_info reel_tensor_info(const reel_tensor* tensor, reel_status* status);
reel_code reel_tensor_read(const reel_tensor* tensor, void* elements, size_t bytes, reel_status* status);
char* reel_tensor_to_string(const reel_tensor* tensor, reel_status* status);
/* For the results of the to_string functions. */
void reel_string_delete(char* text);

/* DLPack. Only programs that look into these need <dlpack/dlpack.h>. */

struct DLManagedTensorVersioned;
struct DLManagedTensor;

/* On success reel owns `source`, and calls its deleter when no tensor needs the memory. Until then nobody may write to
 * that memory; reel never does. On failure the caller still owns it. */
reel_tensor* reel_tensor_from_dlpack(struct DLManagedTensorVersioned* source, reel_status* status);
reel_tensor* reel_tensor_from_dlpack_unversioned(struct DLManagedTensor* source, reel_status* status);
/* The caller calls the deleter. With `copy` it may write to the memory, which otherwise is shared and flagged
 * read-only. */
struct DLManagedTensorVersioned* reel_tensor_to_dlpack(const reel_tensor* tensor, int copy, reel_status* status);
/* Always a copy, since this form cannot be flagged. */
struct DLManagedTensor* reel_tensor_to_dlpack_unversioned(const reel_tensor* tensor, reel_status* status);

/* Building graphs. Each call checks shapes and dtypes, and leaves the builder as it was if it fails. */

typedef struct reel_builder reel_builder;
typedef struct reel_graph reel_graph;
/* A tensor of a builder's. It needs no deleting, and is never 0. */
typedef uint64_t reel_value;
/* In the place of an op's optional input. */
#define REEL_NONE UINT64_MAX

reel_builder* reel_builder_new(reel_status* status);
void reel_builder_delete(reel_builder* builder);
/* A prefix for the names of the nodes that follow, such as "encoder/fc1", or "" for none. */
reel_code reel_builder_set_scope(reel_builder* builder, const char* scope, reel_status* status);

reel_value reel_add_placeholder(reel_builder* builder, const char* name, reel_dtype dtype, const int64_t* shape,
                                size_t rank, reel_status* status);
reel_value reel_add_constant(reel_builder* builder, const reel_tensor* tensor, reel_status* status);
/* Numbers are inputs for ops, and take the precision of the tensors that they meet there. */
reel_value reel_add_integer(reel_builder* builder, int64_t number, reel_status* status);
reel_value reel_add_real(reel_builder* builder, double number, reel_status* status);

/* These four give their first result. `attributes` is NULL, or such as "axes=[0, 1], keepdim=true". */
reel_value reel_add_op(reel_builder* builder, const char* op, const reel_value* inputs, size_t count,
                       const char* attributes, reel_status* status);
/* One node that calls a graph as a function. */
reel_value reel_add_call(reel_builder* builder, const reel_graph* function, const reel_value* inputs, size_t count,
                         reel_status* status);
/* while (condition(values...)) values = body(values...) */
reel_value reel_add_while(reel_builder* builder, const reel_graph* condition, const reel_graph* body,
                          const reel_value* values, size_t count, reel_status* status);
/* predicate ? if_true(inputs...) : if_false(inputs...) */
reel_value reel_add_cond(reel_builder* builder, reel_value predicate, const reel_graph* if_true,
                         const reel_graph* if_false, const reel_value* inputs, size_t count, reel_status* status);

/* Of the call that gave `value`. */
size_t reel_result_count(const reel_builder* builder, reel_value value, reel_status* status);
reel_value reel_result(const reel_builder* builder, reel_value value, size_t index, reel_status* status);
reel_info reel_value_info(const reel_builder* builder, reel_value value, reel_status* status);
/* Lists the ops, as "softmax(x, axis)", and gives NULL after the last. */
const char* reel_op_signature(size_t index);

/* The graph, or function, that computes `outputs` from `inputs`, which may be any of the builder's values. With NULL,
 * the inputs are the placeholders that the outputs need. Both kinds of name may be NULL. The builder stays usable. */
reel_graph* reel_builder_to_graph(const reel_builder* builder, const char* name, const reel_value* inputs,
                                  size_t input_count, const reel_value* outputs, const char* const* output_names,
                                  size_t output_count, reel_status* status);

/* Graphs */

void reel_graph_delete(reel_graph* graph);
size_t reel_graph_input_count(const reel_graph* graph, reel_status* status);
size_t reel_graph_output_count(const reel_graph* graph, reel_status* status);
reel_info reel_graph_input(const reel_graph* graph, size_t index, reel_status* status);
reel_info reel_graph_output(const reel_graph* graph, size_t index, reel_status* status);
char* reel_graph_to_string(const reel_graph* graph, reel_status* status);
reel_code reel_graph_save(const reel_graph* graph, const char* path, reel_status* status);
reel_graph* reel_graph_load(const char* path, reel_status* status);

typedef struct reel_feed {
    const char* name;
    const reel_tensor* tensor;
} reel_feed;

/* Sets `results[i]` to a new tensor for `fetches[i]`, or on failure to NULL. */
reel_code reel_graph_run(const reel_graph* graph, const reel_feed* feeds, size_t feed_count, const char* const* fetches,
                         reel_tensor** results, size_t fetch_count, reel_status* status);

/* Partial runs, with the rules of docs/graphs.md */

typedef struct reel_partial_run reel_partial_run;

reel_partial_run* reel_partial_run_new(const reel_graph* graph, const char* const* feeds, size_t feed_count,
                                       const char* const* fetches, size_t fetch_count, reel_status* status);
void reel_partial_run_delete(reel_partial_run* run);
reel_code reel_partial_run_step(reel_partial_run* run, const reel_feed* feeds, size_t feed_count,
                                const char* const* fetches, reel_tensor** results, size_t fetch_count,
                                reel_status* status);

/* NOLINTEND(modernize-use-using) */
#ifdef __cplusplus
}
#endif

#endif
