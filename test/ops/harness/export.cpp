#include "export.hpp"

#include "gradients.hpp"

#include <cstring>
#include <iomanip>
#include <sstream>

namespace reel::testing {
namespace {

class Record {
public:
    Record() {
        fields_ << std::boolalpha;
        tensors_ << std::boolalpha;
    }

    template <class T>
    Record& field(const char* key, const T& value) {
        fields_ << '"' << key << "\": ";
        if constexpr (std::is_convertible_v<T, std::string>)
            fields_ << std::quoted(value);
        else
            fields_ << value;
        fields_ << ", ";
        return *this;
    }

    void add(const char* role, const Tensor& x, const std::string& name = {}) {
        const detail::View& view = x.layout();
        tensors_ << (tensors_.tellp() > 0 ? ", " : "") << R"({"role": ")" << role << R"(", "name": ")" << name
                 << R"(", "dtype": ")" << python_name(x.dtype()) << R"(", "shape": )" << view.shape
                 << R"(, "strides": )" << view.strides << R"(, "tracked": )" << x.requires_grad() << '}';
        const int64_t size = size_of(x.dtype());
        if (view.contiguous && view.numel > 0)
            elements_.append(view.as<char>(), view.bytes());
        else
            for (const int64_t at : offsets(view.shape, view.strides))
                elements_.append(view.as<char>() + at * size, size);
    }
    void add(const char* role, const Tensors& tensors) {
        for (const Tensor& x : tensors) add(role, x);
    }

    void write(std::ostream& out) const {
        out << '{' << fields_.str() << R"("tensors": [)" << tensors_.str() << "]}\n" << elements_ << std::flush;
    }

private:
    std::ostringstream fields_, tensors_;
    std::string elements_;
};

void add_gradients(Record& record, const Row& row, const Arguments& arguments, const Tensors& outputs,
                   const Regime& regime, Random& random) {
    const Tensors inputs = tracked_among(arguments.tensors);
    std::vector<Input> weights = weights_for(outputs, random);
    for (Input& weight : weights) {
        if (regime.strided) weight.layout = random.layout(weight.values.rank());
        if (regime.fill != Fill::ties) continue;
        for (double& value : weight.values.values)
            if (random.one_in(4)) value = 0;
    }
    const Tensors constant = tensors_of(weights);
    record.add("upstream", constant);
    record.add("first", weighted_gradients(outputs, constant, inputs));
    if (regime.size == Size::threaded) return;

    for (Input& weight : weights) weight.tracked = Tracked::yes;
    const Tensors upstream = tensors_of(weights),
                  recorded = weighted_gradients(tracked_among(row.call(arguments)), upstream, inputs, true);
    record.add("recorded", recorded);
    // At NaN and infinity, a second gradient shows only how its formula was arranged.
    if (regime.fill != Fill::ordinary && regime.fill != Fill::ties) return;
    const Tensors probes = tensors_of(weights_for(recorded, random));
    Tensors sources = inputs;
    sources.insert(sources.end(), upstream.begin(), upstream.end());
    record.add("probe", probes);
    record.add("second", weighted_gradients(recorded, probes, sources));
}

/// With fewer inputs tracked, the tape saves only what their gradients say they read.
void track_one_input(Sample& sample, Random& random) {
    if (sample.inputs.empty()) return;
    const Input* kept = &sample.inputs[random.integer(0, std::ssize(sample.inputs) - 1)];
    for (Input& input : sample.inputs)
        if (&input != kept) input.tracked = Tracked::no;
}

} // namespace

Regime regime_of(const Row& row, int64_t index, Random& random) {
    const int64_t place = index % 80;
    const DType floating = floating_dtypes[place % 2];
    if (place == 79)
        return {random.pick({f32, f32, f64, i64, u8}), Size::threaded, Fill::ordinary, false, random.one_in(2)};
    if (row.is_elementwise && place >= 75) return {floating, Size::medium, Fill::magnitudes};
    if (row.is_elementwise && place >= 71) return {floating, Size::medium, Fill::special_pairs};
    if (row.is_elementwise && place >= 68) return {all_dtypes[place - 67], Size::medium, Fill::special_pairs};
    return {.dtype = place % 3 == 2 ? all_dtypes[place / 3 % 4] : floating,
            .size = place % 13 == 12   ? Size::empty
                    : place % 23 == 22 ? Size::medium
                                       : random.pick({Size::tiny, Size::small, Size::past_vector}),
            .fill = random.pick({Fill::ordinary, Fill::ordinary, Fill::ties, Fill::special}),
            .mixed_dtypes = random.one_in(5),
            .strided = random.one_in(2),
            .mistakes = true};
}

void write_row(std::ostream& out, const Row& row) {
    Record()
        .field("name", row.name)
        .field("family", row.family)
        .field("pytorch", row.pytorch)
        .field("ulps", row.allowed_ulps)
        .field("elementwise", row.is_elementwise)
        .field("cancels", row.may_cancel)
        .field("underflows", row.may_underflow)
        .field("signed_zeros", row.has_signed_zeros)
        .field("random", row.is_random)
        .field("differences", row.differences.size())
        .write(out);
    for (const Difference& difference : row.differences)
        Record().field("order", difference.order).field("condition", difference.condition).write(out);
}

void write_sample(std::ostream& out, const Row& row, uint64_t seed, int64_t index) {
    seed = seed * 1'000'000'007 + index;
    for (const char letter : row.name) seed = seed * 31 + letter;
    Random random(seed);
    const Regime regime = regime_of(row, index, random);
    Sample sample = row.draw(regime, seed);
    if (random.one_in(4)) track_one_input(sample, random);
    const Arguments arguments(sample);

    Record call;
    call.field("index", index).field("keywords", python_keywords(sample));
    for (size_t i = 0; i < sample.inputs.size(); ++i)
        call.add(sample.inputs[i].listed ? "listed" : "input", arguments.tensors[i], sample.inputs[i].name);
    call.write(out);

    Record answer;
    const char* stage = "refusal";
    try {
        const Tensors outputs = row.call(arguments), tracked = tracked_among(outputs);
        answer.add("output", outputs);
        stage = "fault";
        if (!tracked.empty() && !row.is_random) add_gradients(answer, row, arguments, tracked, regime, random);
    } catch (const Error& error) {
        answer.field(stage, error.what());
    } catch (const std::exception& error) {
        answer.field("fault", std::string("not a reel::Error: ") + error.what());
    }
    answer.write(out);
}

} // namespace reel::testing
