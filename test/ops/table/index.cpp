#include "../harness/row.hpp"

#include <reel/ops/index.hpp>

namespace reel::testing {
namespace {

// An index is drawn as `entries`, four integers for each, and the tensors `pick0`, `pick1` and so on.
enum Entry : std::uint8_t { position, bounds, added_axis, remaining_axes, pick };
constexpr int64_t left_out = 1'000'000;

std::vector<TensorIndex> index_of(const Arguments& a) {
    const Integers& entries = a.integers("entries");
    const auto bound = [](int64_t value) { return value == left_out ? none : std::optional(value); };
    std::vector<TensorIndex> index;
    for (size_t i = 0; i < entries.size(); i += 4) {
        const int64_t first = entries[i + 1];
        switch (entries[i]) {
        case position: index.emplace_back(first); break;
        case bounds: index.emplace_back(Slice(bound(first), bound(entries[i + 2]), entries[i + 3])); break;
        case added_axis: index.emplace_back(new_axis); break;
        case remaining_axes: index.emplace_back(ellipsis); break;
        default: index.emplace_back(a[("pick" + std::to_string(first)).c_str()]);
        }
    }
    return index;
}

/// Draws `x` and an index, whose `text` is for Python. As PyTorch has no negative steps, those are listed in
/// `backwards`.
void indexed(Draw& d, bool with_tensors) {
    const Shape shape = d.shape(), common = {d.size(), d.size()};
    d.tensor("x", shape);
    Integers entries, backwards;
    std::string text;
    const auto add = [&](const std::string& python, Entry kind, int64_t first = 0, int64_t second = 0,
                         int64_t third = 0) {
        text += python + ", ";
        entries.insert(entries.end(), {kind, first, second, third});
    };
    bool may_skip = true, may_mask = with_tensors && d.one_in(3);
    const bool masks = may_mask;
    for (int axis = 0, picks = 0; axis <= shape.rank();) {
        if (d.one_in(8)) add("None", added_axis);
        const std::string name = "pick" + std::to_string(picks);
        if (may_mask && d.flag()) {
            Shape covered;
            for (int64_t end = d.integer(axis, shape.rank()); axis < end; ++axis) covered.push_back(shape[axis]);
            d.mask(name.c_str(), covered);
            add(name, pick, picks++);
            may_mask = false;
            continue;
        }
        if (axis == shape.rank() || (may_skip && d.one_in(8))) break;
        const int64_t length = shape[axis];
        if (may_skip && d.one_in(6)) {
            add("...", remaining_axes);
            axis = static_cast<int>(d.integer(axis, shape.rank()));
            may_skip = false;
            continue;
        }
        if (with_tensors && length > 0 && d.flag()) {
            const Shape own = masks ? d.broadcastable({common[0], 1}) : d.broadcastable(common);
            d.indices(name.c_str(), own, -length, length, d.pick({i64, i32}));
            add(name, pick, picks++);
        } else if (length > 0 && d.one_in(4)) {
            const int64_t at = d.integer(-length, length - 1);
            add(std::to_string(at), position, at);
        } else {
            int64_t ends[2];
            for (int64_t& end : ends) end = d.one_in(3) ? d.integer(-length - 2, length + 2) : left_out;
            const int64_t step = d.pick({1, 1, 1, 2, 3, -1, -2});
            if (step < 0) backwards.insert(backwards.end(), {axis, ends[0], ends[1], step});
            const auto shown = [](int64_t end) { return end == left_out ? std::string() : std::to_string(end); };
            add(step < 0 ? ":" : shown(ends[0]) + ":" + shown(ends[1]) + ":" + std::to_string(step), bounds, ends[0],
                ends[1], step);
        }
        ++axis;
    }
    d.set("entries", entries);
    d.set("backwards", backwards);
    d.set("text", text.empty() ? "()" : text);
}

void with_value(Draw& d, bool with_tensors) {
    indexed(d, with_tensors);
    const Arguments a(d.sample);
    const Shape part = a["x"].index(index_of(a)).shape();
    d.tensor("value", d.mistake() ? part.inserted(0, 2) : d.broadcastable(part));
}

Tensor after_set(const Arguments& a, const Operand& value) {
    Tensor y = a["x"];
    y.set(index_of(a), value);
    return y;
}

/// The row-major positions in `x` that the index picks.
#define POSITIONS                                                                                                      \
    "at = torch.arange(x.numel()).view(x.shape); "                                                                     \
    "kept = lambda axis, *bounds: torch.tensor(range(x.size(axis))[slice(*(None if n == 10**6 else n for n in "        \
    "bounds))]); "                                                                                                     \
    "[at := at.index_select(cut[0], kept(*cut).long()) for cut in zip(*[iter(backwards)] * 4)]; "                      \
    "at = eval(f'at[{text}]'); "
#define READ POSITIONS "x.flatten()[at.flatten()].view(at.shape)"
/// Of repeated positions the last wins.
#define WRITTEN                                                                                                        \
    POSITIONS "values = F.pad(torch.as_tensor(value).to(x.dtype).expand(at.shape).flatten(), (0, 1)); "                \
              "last = torch.full([x.numel()], -1).scatter_reduce(0, at.flatten(), torch.arange(at.numel()), 'amax'); " \
              "torch.where(last >= 0, values[last], x.flatten()).view(x.shape)"

Rows rows() {
    return {
        row("index operator[]", CALL(a["x"].index(index_of(a))), READ, [](Draw& d) { indexed(d, false); }),
        row("index with tensors", CALL(a["x"].index(index_of(a))), READ, [](Draw& d) { indexed(d, true); })
            .untraceable("index: cannot be traced"),
        row("set", CALL(after_set(a, a["value"])), WRITTEN, [](Draw& d) { with_value(d, false); }),
        row("set with tensors", CALL(after_set(a, a["value"])), WRITTEN, [](Draw& d) { with_value(d, true); })
            .untraceable("set: cannot be traced"),
        row("set to a number", CALL(after_set(a, a.scalar("value"))), WRITTEN,
            [](Draw& d) {
                indexed(d, true);
                d.set("value", d.pick({0.0, 1.0, 2.5}));
            })
            .untraceable("set: cannot be traced"),
    };
}

const Family family(rows);

} // namespace
} // namespace reel::testing
