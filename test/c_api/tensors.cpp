#include "support.hpp"

#include <dlpack/dlpack.h>

#include <cstring>
#include <numeric>

namespace reel::testing {
namespace {

/// The numbers 0 to 11, as another library would lend them.
struct Lender {
    float elements[12] = {};
    int64_t shape[2] = {2, 3}, strides[2] = {3, 1};
    int deletions = 0;
    DLManagedTensorVersioned managed{{1, 0},
                                     this,
                                     [](auto* self) { ++static_cast<Lender*>(self->manager_ctx)->deletions; },
                                     0,
                                     {elements, {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shape, strides, 0}};
    DLTensor& view = managed.dl_tensor;

    Lender() { std::iota(elements, elements + 12, 0); }
};

Tensor rows_of(std::initializer_list<float> values) { return tensor(values, {2, 3}); }

} // namespace

TEST_CASE_METHOD(FromC, "tensors cross to C and back") {
    for (const DType dtype : {boolean, u8, i32, i64, f32, f64, f16, bf16})
        for (const Tensor& x : {reshape(arange(6), {2, 3}).to(dtype), ones({}).to(dtype), zeros({3, 0}).to(dtype)}) {
            reel_tensor* const back = reel_tensor_from_dlpack(reel_tensor_to_dlpack(handle(x), 0, status), status);
            CHECK(read(tensors.emplace_back(back)).dtype() == dtype);
            CHECK_THAT(read(back).to(f64), equals(x.to(f64)));
        }

    const unsigned char bytes[] = {0, 2, 255};
    const int64_t three = 3, negative = -1, huge[] = {INT64_MAX, 2};
    const reel_tensor* flags = tensors.emplace_back(reel_tensor_new(REEL_BOOLEAN, &three, 1, bytes, 3, status));
    CHECK(sum(read(flags)).item<int>() == 2);
    char* const text = reel_tensor_to_string(flags, status);
    CHECK(std::string(text) == "tensor([false,  true,  true], shape=[3], dtype=boolean)");
    reel_string_delete(text);
    CHECK_REFUSED(reel_tensor_new(REEL_F32, &three, 1, bytes, 3, status),
                  "f32[3] takes 12 bytes, but the buffer has 3");
    CHECK_REFUSED(reel_tensor_new(0, &three, 1, bytes, 3, status), "no dtype");
    CHECK_REFUSED(reel_tensor_new(REEL_U8, &negative, 1, bytes, 3, status), "negative");
    CHECK_REFUSED(reel_tensor_new(REEL_U8, huge, 2, bytes, 3, status), "too many");
    CHECK_REFUSED(reel_tensor_new(REEL_U8, huge, 13, bytes, 3, status), "at most 12");
    CHECK_REFUSED(reel_tensor_read(flags, nullptr, 3, status), "null");
}

TEST_CASE_METHOD(FromC, "foreign memory is shared where reel can read it as it lies") {
    Lender lender;
    const auto check = [&](const Tensor& expected, bool shared) {
        lender.deletions = 0;
        reel_tensor* const x = reel_tensor_from_dlpack(&lender.managed, status);
        CHECK_THAT(read(x), equals(expected));
        DLManagedTensorVersioned* const out = reel_tensor_to_dlpack(x, 0, status);
        CHECK(out->flags == DLPACK_FLAG_BITMASK_READ_ONLY);
        CHECK((out->dl_tensor.data == static_cast<char*>(lender.view.data) + lender.view.byte_offset) == shared);
        reel_tensor_delete(x);
        CHECK(lender.deletions == !shared);
        out->deleter(out);
        CHECK(lender.deletions == 1);
    };
    check(rows_of({0, 1, 2, 3, 4, 5}), true);
    lender.view.byte_offset = 16;
    lender.strides[0] = 0;
    lender.strides[1] = 2;
    check(rows_of({4, 6, 8, 4, 6, 8}), true);
    lender.strides[0] = -3;
    check(rows_of({4, 6, 8, 1, 3, 5}), false);
    lender.view.strides = nullptr;
    check(rows_of({4, 5, 6, 7, 8, 9}), true);
    std::memmove(reinterpret_cast<char*>(lender.elements) + 1, lender.elements, 24);
    lender.view.byte_offset = 1;
    check(rows_of({0, 1, 2, 3, 4, 5}), false);
}

TEST_CASE_METHOD(FromC, "a tensor that reel refuses stays the caller's") {
    const auto check = [&](const char* text, void (*spoil)(Lender&)) {
        Lender lender;
        spoil(lender);
        CHECK_REFUSED(reel_tensor_from_dlpack(&lender.managed, status), text);
        CHECK(lender.deletions == 0);
    };
    check("version 2", [](Lender& l) { l.managed.version.major = 2; });
    check("move it to the CPU", [](Lender& l) { l.view.device.device_type = kDLCUDA; });
    check("no dtype", [](Lender& l) { l.view.dtype.code = kDLComplex; });
    check("4 lanes", [](Lender& l) { l.view.dtype.lanes = 4; });
    check("-1 axes", [](Lender& l) { l.view.ndim = -1; });
    check("`shape` is null", [](Lender& l) { l.view.shape = nullptr; });
    check("no memory", [](Lender& l) { l.view.data = nullptr; });
    check("past any memory", [](Lender& l) { l.strides[0] = INT64_MIN; });
    CHECK_REFUSED(reel_tensor_from_dlpack_unversioned(nullptr, status), "null");
}

TEST_CASE_METHOD(FromC, "constants and writable exports have memory of their own") {
    Lender lender;
    reel_tensor* const x = reel_tensor_from_dlpack(&lender.managed, status);
    reel_graph* const fixed = graph({}, {reel_add_constant(builder, x, status)});
    DLManagedTensorVersioned* const copy = reel_tensor_to_dlpack(x, 1, status);
    DLManagedTensor* const old = reel_tensor_to_dlpack_unversioned(x, status);
    CHECK(copy->flags == DLPACK_FLAG_BITMASK_IS_COPIED);
    reel_tensor_delete(x);
    CHECK(lender.deletions == 1);
    lender.elements[0] = 9;
    *static_cast<float*>(copy->dl_tensor.data) = 8;
    copy->deleter(copy);
    CHECK_THAT(run(fixed, {}), equals(rows_of({0, 1, 2, 3, 4, 5})));
    CHECK_THAT(read(tensors.emplace_back(reel_tensor_from_dlpack_unversioned(old, status))), equals(run(fixed, {})));
}

TEST_CASE("the last holder of foreign memory does not write to it") {
    float elements[] = {1, 2, 3, 4};
    const auto lent = [&] {
        return Tensor(detail::Holding<int>::make({4, f32, reinterpret_cast<std::byte*>(elements)}, 0));
    };
    Tensor whole = lent(), view = reshape(lent(), {2, 2});
    whole += 1;
    view.set(0, 7);
    const Variable w(lent());
    optim::SGD({w}, {.lr = 1}).minimize(sum(w));
    CHECK_THAT(w.value(), equals(whole - 2));
    CHECK_THAT(lent(), equals(arange(1, 5, f32)));
}

} // namespace reel::testing
