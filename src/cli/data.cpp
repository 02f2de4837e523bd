#include "data.hpp"

#include "array_supplier.hpp"
#include "image_suppliers.hpp"
#include "table_supplier.hpp"
#include "text_supplier.hpp"

#include <numeric>

namespace reel::cli {
namespace {

/// Training data up to this size is encoded once, and not batch by batch.
constexpr int64_t most_encoded_bytes = int64_t{1} << 30;

/// Turns stored values into what the model is fed.
class Encoder {
public:
    /// Takes the statistics of `array`.
    explicit Encoder(const Array& array) : encoding(array.encoding), fills_gaps(array.has_gaps) {
        const Tensor& x = array.values;
        if (encoding == Encoding::one_hot) numbers_ = arange(std::ssize(array.classes));
        if (encoding == Encoding::centred) {
            // As in Kur: one number for grey images, and one for each pixel and channel for others.
            const bool grey = x.rank() < 4 || x.size(-1) == 1;
            Tensor total = zeros({}, f64);
            for (int64_t at = 0; at < x.size(0); at += block)
                total = total + sum(slice(x, 0, at, std::min(at + block, x.size(0))).to(f32), 0).to(f64);
            centre_ = ((grey ? mean(total) : total) / (255 * x.size(0))).to(f32);
        }
        if (encoding == Encoding::standardised) {
            const Tensor rows = (x.rank() > 1 ? reshape(x, {-1, x.size(-1)}) : x).to(f64), absent = isnan(rows);
            const Tensor count = clamp(sum(1 - absent.to(f64), 0), 1, INFINITY);
            centre_ = sum(where(absent, zeros({}, f64), rows), 0) / count;
            const Tensor apart = where(absent, zeros({}, f64), rows - centre_);
            const Tensor deviation = sqrt(sum(apart * apart, 0) / count);
            // The deviation of a constant column is rounding error.
            scale_ = where(deviation > abs(centre_) * 1e-14, deviation, ones({}, f64));
        }
    }

    Tensor operator()(const Tensor& x) const {
        switch (encoding) {
        case Encoding::plain: return x;
        case Encoding::scaled: return x / 255;
        case Encoding::centred: return x / 255 - centre_;
        case Encoding::one_hot: return (unsqueeze(x, -1) == numbers_).to(f32);
        case Encoding::standardised: break;
        }
        const Tensor scaled = (x.to(f64) - centre_) / scale_;
        return (fills_gaps ? where(isnan(x), zeros({}, f64), scaled) : scaled).to(f32);
    }

    Encoding encoding;
    bool fills_gaps;

private:
    /// So few bytes have an exact sum in f32.
    static constexpr int64_t block = 256;
    Tensor centre_, scale_, numbers_;
};

/// Keeps a share of the samples, in an order that depends only on their number.
void keep_split(const Node& split, Arrays& arrays) {
    const std::vector<Node> ends = split.items();
    if (ends.size() != 2 || ends[0].as_number() < 0 || ends[0].as_number() >= ends[1].as_number() ||
        ends[1].as_number() > 1)
        split.fail("must be two rising shares between 0 and 1, such as [0, 0.8]");
    const int64_t count = arrays[0].values.size(0);
    std::vector<int64_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    for (int64_t i = count - 1; i > 0; --i) std::swap(order[i], order[detail::random_bits(0, i) % (i + 1)]);
    const auto at = [&](const Node& end) {
        return order.begin() + std::llround(end.as_number() * static_cast<double>(count));
    };
    std::vector<int64_t> kept(at(ends[0]), at(ends[1]));
    if (kept.empty()) split.fail("leaves none of the ", count, " samples");
    std::sort(kept.begin(), kept.end());
    for (Array& array : arrays) array.values = index_select(array.values, 0, tensor(kept));
}

void require_equal_counts(const Node& node, const Arrays& arrays) {
    for (const Array& array : arrays)
        if (array.values.size(0) != arrays[0].values.size(0))
            node.fail('"', arrays[0].name, "\" has ", arrays[0].values.size(0), " samples, but \"", array.name,
                      "\" has ", array.values.size(0), "; are they from different sets?");
    if (arrays[0].values.size(0) == 0) node.fail("has no samples");
}

Arrays read_supplier(const Node& entry, Conventions& conventions) {
    const std::map<std::string, Arrays (*)(const Node&, Conventions&)> readers = {
        {"mnist", read_mnist}, {"cifar", read_cifar}, {"images", read_images},
        {"csv", read_csv},     {"npy", read_npy},     {"text", read_text}};
    Names names;
    for (const auto& [name, reader] : readers) names.push_back(name);
    entry.allow_keys(names, {"jsonl", "pickle", "numpy_dict", "speech_recognition", "mind"});
    if (entry.children().size() != 1) entry.fail("each entry names one supplier, of ", listed(names));
    const Node& node = entry.children()[0];
    Arrays arrays = node.blame([&] { return readers.at(node.key)(node, conventions); });
    if (arrays.empty()) node.fail("gives no sources");
    require_equal_counts(node, arrays);
    if (node.is_map() && node["split"].given()) keep_split(node["split"], arrays);
    for (const Array& array : arrays)
        info(node.message(joined("source \"", array.name, "\": ", array.values.dtype(), ' ', array.values.shape())));
    return arrays;
}

/// Sources of one name are joined, and those of different names stand side by side.
Arrays read_suppliers(const Node& list, Conventions& conventions) {
    if (list.items().empty()) list.fail("is missing; it is a list of suppliers");
    Arrays all;
    for (const Node& entry : list.items())
        for (const Array& array : read_supplier(entry, conventions)) {
            const auto same = std::ranges::find(all, array.name, &Array::name);
            if (same == all.end()) {
                all.push_back(array);
                continue;
            }
            if (same->encoding != array.encoding || same->classes != array.classes ||
                same->values.dtype() != array.values.dtype() ||
                same->values.shape().erased(0) != array.values.shape().erased(0))
                entry.fail("its \"", array.name, "\", ", array.values.shape(), ", differs from the earlier ",
                           same->values.shape(), " in shape, type, classes or normalisation");
            same->values = cat({same->values, array.values});
        }
    require_equal_counts(list, all);
    return all;
}

bool has_statistics(Encoding encoding) { return encoding == Encoding::centred || encoding == Encoding::standardised; }

} // namespace

struct Data::State {
    Node spec;
    Conventions conventions = {};
    bool has_read_training = false;
    /// Of the training data's sources: the shape of a sample, and the encoder.
    std::map<std::string, std::pair<Shape, Encoder>> trained = {};

    Arrays read_training() {
        const Node list = spec["train"]["data"];
        if (list.is_map()) list.fail("must be a list of suppliers; only `validate` and `test` take named sets");
        Arrays arrays = read_suppliers(list, conventions);
        for (const Array& array : arrays)
            trained.try_emplace(array.name, array.values.shape().erased(0), Encoder(array));
        has_read_training = true;
        return arrays;
    }

    Encoder encoder_of(const Node& list, const Array& array) const {
        const auto found = trained.find(array.name);
        if (found == trained.end()) {
            if (has_statistics(array.encoding))
                warn(list.message("there is no training data named \"" + array.name +
                                  "\", so it is normalised with its own statistics"));
            return Encoder(array);
        }
        const auto& [shape, encoder] = found->second;
        if (!has_statistics(encoder.encoding) && !has_statistics(array.encoding)) return Encoder(array);
        if (encoder.encoding != array.encoding)
            list.fail('"', array.name, "\" is not normalised as in the training data; give both the same `normalize`");
        if (shape != array.values.shape().erased(0))
            list.fail("a sample of \"", array.name, "\" is ", array.values.shape().erased(0),
                      ", but in the training data it is ", shape);
        Encoder own = encoder;
        own.fills_gaps = array.has_gaps;
        return own;
    }

    DataSet open(const std::string& section, const Node& list, Passes passes) {
        const Node provider = spec[section]["provider"];
        provider.allow_keys({"name", "batch_size", "num_batches", "randomize", "force_batch_size"},
                            {"sort_by", "shuffle_after", "sortagrad", "reverse", "neighborhood_sort",
                             "neighborhood_size", "neighborhood_growth"});
        if (provider["name"].given()) provider["name"].as_choice({"batch_provider"});
        const int64_t size = provider["batch_size"].integer_or(32, 1, INT32_MAX);
        const int64_t most = provider["num_batches"].integer_or(INT64_MAX, 1);
        const bool trains = section == "train", whole = provider["force_batch_size"].bool_or(false);
        const bool shuffles = provider["randomize"].bool_or(true) && (trains || section == "validate");

        if (!trains && !has_read_training && spec["train"]["data"].given()) {
            info(list.message("reading the training data for its statistics and classes"));
            read_training();
        }
        const Arrays arrays = trains ? read_training() : read_suppliers(list, conventions);
        const int64_t count = arrays[0].values.size(0);
        const int64_t batches = std::min(most, whole ? count / size : detail::ceil_div(count, size));
        if (batches == 0) provider["force_batch_size"].fail("leaves no batch of ", size, " from ", count, " samples");

        std::vector<Source> sources;
        std::vector<Encoder> encoders;
        int64_t bytes = 0;
        for (const Array& array : arrays) {
            const Tensor first = encoders.emplace_back(encoder_of(list, array))(slice(array.values, 0, 0, 1));
            sources.push_back({array.name, first.dtype(), first.shape().erased(0), array.classes, array.columns});
            bytes += first.numel() * count * 4;
        }
        const auto encode = [sources, encoders](const data::Features& stored) {
            data::Features fed;
            for (size_t i = 0; i < sources.size(); ++i) fed.set(sources[i].name, encoders[i](stored[sources[i].name]));
            return fed;
        };
        data::Features stored;
        for (const Array& array : arrays) stored.set(array.name, array.values);
        const bool at_once = trains && passes == Passes::many && bytes <= most_encoded_bytes;
        auto samples = data::from_tensor_slices(at_once ? encode(stored) : stored);
        if (shuffles) samples = samples.shuffle(count);
        samples = samples.batch(size).take(batches);
        return {{}, at_once ? samples : samples.map(encode), sources, batches, std::min(count, batches * size)};
    }
};

Data::Data(const Node& spec) : state_(std::make_shared<State>(State{spec})) {}

std::vector<DataSet> Data::open(const std::string& section, Passes passes) {
    const Node data = state_->spec[section]["data"];
    const auto open = [&](const Node& list) { return list.blame([&] { return state_->open(section, list, passes); }); };
    if (!data.is_map() || data.children().empty() || section == "train") return {open(data)};
    std::vector<DataSet> sets;
    for (const Node& list : data.children()) {
        if (!list.is_list()) list.fail("must be a list of suppliers; does `data` lack a `-` before it?");
        sets.push_back(open(list));
        sets.back().name = list.key;
    }
    return sets;
}

} // namespace reel::cli
