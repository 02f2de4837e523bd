#include "../harness/row.hpp"

#include <reel/core/primitives.hpp>

namespace reel::testing {
namespace {

/// Through a vector of T, as a program makes a tensor.
template <class T>
Row copy_through(const char* name) {
    return row(name, CALL(tensor(a["x"].to_vector<T>(), a["x"].shape()).to(a.device)), "x",
               [](Draw& d) { d.tensor("x", d.shape(), {.dtype = dtype_of<T>, .differentiable = false}); })
        .untraceable("cannot read a traced value");
}

Rows rows() {
    return {
        elementwise("to", CALL(a["x"].to(a.dtype("dtype"))), "x.to(dtype)",
                    [](Draw& d) {
                        d.operands({"x"});
                        d.set("dtype", d.any_dtype());
                    })
            .differs("PyTorch leaves a cast beyond an integer dtype to the processor",
                     "x.is_floating_point() and not dtype.is_floating_point and dtype != torch.bool and "
                     "~((x > torch.iinfo(dtype).min - 1.) & (x < torch.iinfo(dtype).max + 1.))"),
        unary("detach", detach, "x.detach()"),
        copy_through<float>("tensor of floats"),
        copy_through<int64_t>("tensor of integers"),
        copy_through<bool>("tensor of bools"),
    };
}

const Family family(rows);

} // namespace
} // namespace reel::testing
