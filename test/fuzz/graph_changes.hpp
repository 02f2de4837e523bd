// Changes to a graph file that keep it well formed, so that they reach the checks of its ops, and then their kernels.
#pragma once

#include "../support/plain.hpp"
#include "inputs.hpp"

#include <reel/saved/encoding.hpp>

namespace reel::fuzz {

namespace saved = detail::saved;

/// With the checksum of its description mended.
inline std::string graph_file_with(std::string content) {
    saved::Header header;
    if (content.size() < sizeof header) return file_with(content);
    std::memcpy(&header, content.data(), sizeof header);
    header.checksum = detail::crc32c(std::string_view(content).substr(sizeof header, header.description_bytes));
    std::memcpy(content.data(), &header, sizeof header);
    return file_with(content);
}

inline saved::Document decoded(const std::string& content) {
    saved::Header header;
    saved::require(content.size() >= sizeof header, "it has no header");
    std::memcpy(&header, content.data(), sizeof header);
    const std::string path = file_with(content);
    const detail::InputFile file({"fuzz", path.c_str()});
    saved::Decoder<void> decoder(std::string_view(content).substr(sizeof header, header.description_bytes), file);
    saved::Document document;
    document.fields(decoder);
    return document;
}

inline std::string encoded(saved::Document& document) {
    saved::Encoder<void> encoder;
    document.fields(encoder);
    const saved::Header header{.description_bytes = encoder.description.size()};
    std::string content = std::string(reinterpret_cast<const char*>(&header), sizeof header) + encoder.description;
    for (const Tensor& x : encoder.large) content += saved::bytes_of(x);
    return content;
}

/// Calls `f` with every field, outer ones first.
template <class F>
struct Fields {
    F f;

    void operator()(auto&... fields) { (visit(fields), ...); }
    template <class T>
    void visit(T& field) {
        f(field);
        if constexpr (requires { field.fields(*this); })
            field.fields(*this);
        else if constexpr (requires { field.pop_back(); } && !std::is_same_v<T, std::string>)
            for (auto& element : field) visit(element);
    }
};

template <class T>
std::vector<T*> all_of(saved::Document& document) {
    std::vector<T*> found;
    const auto note = [&]<class Field>(Field& field) {
        if constexpr (std::is_same_v<Field, T>) found.push_back(&field);
    };
    Fields<decltype(note)>{note}.visit(document);
    return found;
}

class GraphChanger {
public:
    GraphChanger(saved::Document& document, uint64_t seed) : document_(document), random_(seed) {}

    void change() {
        using saved::Node, saved::Type;
        switch (random_.integer(0, 11)) {
        case 0:
        case 1: return resize_everywhere();
        case 2:
        case 3: return one<int64_t>([&](int64_t& number) { number = near(number); });
        case 4: return one<uint32_t>([&](uint32_t& index) { index = random_.integer(0, index + 2LL); });
        case 5: return one<bool>([](bool& flag) { flag = !flag; });
        case 6:
            return one<double>([&](double& x) { x = random_.pick<double>({0, -1, 0.5, 1, 3, 1e300, NAN, INFINITY}); });
        case 7: return one<Node>([&](Node& node) { one<Node>([&](Node& other) { node.op = other.op; }); });
        case 8: return one<Type>([&](Type& type) { retype_everywhere(type.dtype); });
        case 9: return one<saved::Parameter>([&](saved::Parameter& parameter) { reshape(parameter.layout); });
        case 10:
            return one<saved::Function>([&](saved::Function& function) {
                if (function.nodes.empty()) return;
                function.nodes.pop_back();
                for (saved::Operand& output : function.outputs) output.index = random_.integer(0, output.index);
            });
        default: return one<Tensor>([&](Tensor& x) { x = full(x.shape(), near(0), i64).to(x.dtype()); });
        }
    }

private:
    template <class T>
    void one(const auto& change) {
        if (const auto all = all_of<T>(document_); !all.empty()) change(*all[random_.integer(0, std::ssize(all) - 1)]);
    }

    int64_t near(int64_t number) {
        if (random_.one_in(2)) return number % 1000 + random_.integer(-2, 2);
        return random_.pick<int64_t>({-1, 0, 1, 2, 17, 65, INT32_MAX, 1LL << 32, 1LL << 55, INT64_MAX, INT64_MIN});
    }

    /// Rows or columns first.
    void restride(saved::Layout& layout) {
        const Shape& shape = layout.type.shape;
        if (detail::reaches_element_limit(shape) || std::ranges::any_of(shape, [](int64_t n) { return n < 0; })) return;
        layout.strides = detail::View(shape, f32).strides;
        if (random_.one_in(4))
            for (int axis = 0; axis < shape.rank(); ++axis) layout.strides[axis] = shape.product(0, axis);
    }

    void reshape(saved::Layout& layout) {
        detail::Sizes& shape = layout.type.shape;
        const int axis = static_cast<int>(random_.integer(0, shape.rank()));
        if (random_.one_in(4))
            layout.type.dtype = static_cast<DType>(random_.integer(0, 7));
        else if (axis == shape.rank())
            shape.push_back(1);
        else if (random_.one_in(3))
            shape = shape.erased(axis);
        else
            shape[axis] = near(shape[axis]);
        restride(layout);
    }

    void resize_everywhere() {
        const int64_t from = random_.integer(1, 6), to = near(from);
        for (saved::Type* type : all_of<saved::Type>(document_))
            for (int axis = 0; axis < type->shape.rank(); ++axis)
                if (type->shape[axis] == from) type->shape[axis] = to;
        for (int64_t* number : all_of<int64_t>(document_))
            if (*number == from && !random_.one_in(4)) *number = to;
        for (saved::Layout* layout : all_of<saved::Layout>(document_)) restride(*layout);
    }

    void retype_everywhere(DType from) {
        const auto to = static_cast<DType>(random_.integer(0, 7));
        for (saved::Type* type : all_of<saved::Type>(document_))
            if (type->dtype == from) type->dtype = to;
    }

    saved::Document& document_;
    testing::Random random_;
};

inline void mutate_graph(std::string& input, uint64_t seed) try {
    if (input.empty()) return;
    saved::Document document = decoded(input.substr(1));
    GraphChanger(document, seed).change();
    input = input[0] + encoded(document);
} catch (const Error&) { // NOLINT(bugprone-empty-catch): libFuzzer then changes bytes
}

} // namespace reel::fuzz
