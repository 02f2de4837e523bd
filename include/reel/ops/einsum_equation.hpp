// Reads an equation such as "...ij,jk->...ik" into a label for every axis.
#pragma once

#include <reel/ops/contraction.hpp>

#if REEL_DEFINITIONS
namespace reel::detail {

class Equation {
public:
    Equation(std::string_view text, const std::vector<Tensor>& operands) : text_(text) {
        const size_t arrow = text.find("->");
        std::string_view rest = text.substr(0, arrow);
        const auto terms = static_cast<size_t>(std::count(rest.begin(), rest.end(), ',')) + 1;
        if (terms != operands.size()) refuse("names ", terms, " operands, but ", operands.size(), " were given");
        LabelSet seen = 0, repeated = 0;
        inputs.reserve(terms);
        for (const Tensor& operand : operands) {
            const std::string_view term = rest.substr(0, rest.find(','));
            rest.remove_prefix(std::min(rest.size(), term.size() + 1));
            const Subscripts subscripts = read(term);
            const int unnamed = operand.rank() - subscripts.letters.rank();
            if (unnamed < 0 || (unnamed > 0 && subscripts.ellipsis < 0))
                refuse("has ", subscripts.letters.rank(), " letters for operand ", inputs.size(), ", whose shape is ",
                       operand.shape());
            inputs.push_back(labels_of(subscripts, unnamed));
            for (const int64_t label : inputs.back()) {
                repeated |= seen & LabelSet{1} << label;
                seen |= LabelSet{1} << label;
            }
        }
        Subscripts result{.ellipsis = 0};
        if (arrow != std::string_view::npos) result = read(text.substr(arrow + 2));
        for (int label = 0; arrow == std::string_view::npos && label < letter_count; ++label)
            if ((seen & ~repeated) >> label & 1) add(result.letters, label);
        output = labels_of(result, result.ellipsis < 0 ? 0 : std::popcount(seen >> letter_count));
        LabelSet written = 0;
        for (const int64_t label : output) {
            if (!(seen >> label & 1)) refuse("has ", name_of(label), " in its output but in no operand");
            if (written >> label & 1) refuse("has ", name_of(label), " twice in its output");
            written |= LabelSet{1} << label;
        }
    }

    template <class... Parts>
    [[noreturn]] void refuse(const Parts&... parts) const {
        fail("einsum", "\"", text_, "\" ", parts...);
    }

    static std::string_view name_of(int64_t label) { return label < letter_count ? letters.substr(label, 1) : "..."; }

    std::vector<Sizes> inputs;
    Sizes output;

private:
    /// A letter's label is its position here, and an output that is not given is in this order.
    static constexpr std::string_view letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    static constexpr int letter_count = letters.size();
    static_assert(letter_count + max_rank <= 64);

    struct Subscripts {
        Sizes letters = {};
        /// How many letters come before it; -1 if there is none.
        int ellipsis = -1;
    };

    void add(Sizes& labels, int64_t label) const {
        if (labels.rank() == max_rank) refuse("names more than ", max_rank, " axes for one tensor");
        labels.push_back(label);
    }

    Subscripts read(std::string_view term) const {
        Subscripts result;
        for (size_t i = 0; i < term.size(); ++i) {
            if (term[i] == ' ') continue;
            if (term.substr(i).starts_with("...")) {
                if (result.ellipsis >= 0) refuse("has two ellipses in \"", term, "\"");
                result.ellipsis = result.letters.rank();
                i += 2;
            } else if (const size_t label = letters.find(term[i]); label != std::string_view::npos) {
                add(result.letters, static_cast<int64_t>(label));
            } else {
                refuse("has '", term[i], "' at position ", &term[i] - text_.data(), ", where a letter or ... belongs");
            }
        }
        return result;
    }

    /// The axes of an ellipsis have the labels after the letters, counted from the right so that they broadcast.
    Sizes labels_of(const Subscripts& subscripts, int unnamed) const {
        Sizes labels;
        for (int i = 0; i <= subscripts.letters.rank(); ++i) {
            for (int axis = unnamed; i == subscripts.ellipsis && axis-- > 0;) add(labels, letter_count + axis);
            if (i < subscripts.letters.rank()) add(labels, subscripts.letters[i]);
        }
        return labels;
    }

    std::string_view text_;
};

} // namespace reel::detail
#endif
