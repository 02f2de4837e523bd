// A document as bytes: a header, the description, and the elements of the large tensors.
#pragma once

#include <reel/io/atomic_file.hpp>
#include <reel/io/booleans.hpp>
#include <reel/io/crc32c.hpp>
#include <reel/io/graph_magic.hpp>
#include <reel/io/protobuf.hpp>
#include <reel/io/weights.hpp>
#include <reel/saved/document.hpp>

namespace reel::detail::saved {

inline constexpr uint32_t format_version = 1;
/// Up to this size, a tensor's elements are part of the description.
inline constexpr int64_t small_tensor_bytes = 256;

struct Header {
    std::array<char, 8> magic = graph_magic;
    uint32_t version = format_version, checksum = 0;
    uint64_t description_bytes = 0;
};

inline std::string_view bytes_of(const Tensor& x) {
    return {x.layout().as<char>(), static_cast<size_t>(without_repeats(x.layout()).bytes())};
}

template <class OnDemand>
class Encoder {
public:
    std::string description;
    LeanVector<Tensor> large;

    void operator()(auto&... fields) { (put(fields), ...); }

private:
    template <class T>
    void put(T& value) {
        if constexpr (std::is_same_v<T, double>) {
            description.append(reinterpret_cast<const char*>(&value), sizeof value);
        } else if constexpr (std::is_scalar_v<T>) {
            put_number(static_cast<uint64_t>(value));
        } else if constexpr (std::is_same_v<T, Tensor>) {
            Layout layout = layout_of(value.layout());
            put(layout);
            const std::string_view bytes = bytes_of(value);
            if (std::ssize(bytes) <= small_tensor_bytes) return void(description += bytes);
            put_number(crc32c(bytes));
            large.push_back(value);
        } else if constexpr (requires { value.fields(*this); }) {
            value.fields(*this);
        } else {
            put_number(value.size());
            if constexpr (std::is_same_v<T, std::string>)
                description += value;
            else
                for (auto& element : value) put(element);
        }
    }

    void put_number(uint64_t number) { protobuf::Writer(description).varint(number); }
};

/// It allocates only for what it has found in the file.
template <class OnDemand>
class Decoder {
public:
    Decoder(std::string_view description, const InputFile& file)
        : reader_(description), file_(file), offset_(sizeof(Header) + description.size()) {}

    void operator()(auto&... fields) { (take(fields), ...); }
    bool at_end() const { return reader_.at_end() && offset_ == file_.size(); }

private:
    template <class T>
    void take(T& value) {
        if constexpr (std::is_same_v<T, double>) {
            reader_.bytes(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
        } else if constexpr (std::is_scalar_v<T>) {
            const uint64_t number = reader_.varint();
            value = static_cast<T>(number);
            require(static_cast<uint64_t>(value) == number, "a number is out of range");
        } else if constexpr (std::is_same_v<T, Tensor>) {
            value = take_tensor();
        } else if constexpr (std::is_same_v<T, std::string>) {
            value = reader_.delimited();
        } else if constexpr (requires { value.fields(*this); }) {
            value.fields(*this);
        } else {
            for (uint64_t left = reader_.varint(); left > 0; --left) {
                value.push_back({});
                take(value.back());
            }
        }
    }

    Tensor take_tensor() {
        Layout layout;
        take(layout);
        View view = view_of(layout);
        const View own = without_repeats(view);
        const bool is_small = own.bytes() <= small_tensor_bytes;
        require(is_small || own.bytes() <= file_.size() - offset_, "it is cut short inside a tensor");
        const Ref<Array> memory = new_array(own.numel, own.dtype);
        view.data = memory->view.data;
        Tensor x(Ref<Array>(new Array([&] { return view; })));
        x.array()->share_memory_of(memory);
        if (is_small) {
            reader_.bytes(own.bytes()).copy(view.as<char>(), own.bytes());
        } else {
            file_.read(std::exchange(offset_, offset_ + own.bytes()), view.data, own.bytes());
            require(crc32c(bytes_of(x)) == reader_.varint(), "a tensor does not match its checksum");
        }
        require(first_bad_boolean(memory->view) < 0, "a boolean is neither 0 nor 1");
        return x;
    }

    protobuf::Reader reader_;
    const InputFile& file_;
    int64_t offset_;
};

template <class OnDemand = void>
void write_document(FileName name, Document& document) {
    Encoder<OnDemand> encoder;
    document.fields(encoder);
    const Header header{.checksum = crc32c(encoder.description), .description_bytes = encoder.description.size()};
    AtomicFile file(name);
    file.write(&header, sizeof header);
    file.write(encoder.description.data(), std::ssize(encoder.description));
    for (const Tensor& x : encoder.large) file.write(bytes_of(x).data(), std::ssize(bytes_of(x)));
    file.commit();
}

template <class OnDemand = void>
Document read_document(FileName name) {
    const InputFile file(name);
    Header header;
    file.read(0, header.magic.data(), std::min<int64_t>(file.size(), sizeof header.magic));
    if (header.magic != graph_magic)
        name.fail("is not a graph file; io::load reads a file of weights, and io::save writes a Graph");
    file.read(0, &header, sizeof header);
    if (header.version > format_version)
        name.fail("has version ", header.version, " of the format, but this release reads up to ", format_version,
                  "; it needs a newer reel");
    if (header.description_bytes > file.size() - sizeof header)
        name.fail("is cut short, or damaged: it claims a description of ", header.description_bytes, " bytes, and has ",
                  file.size(), " in all");
    std::string description(header.description_bytes, ' ');
    file.read(sizeof header, description.data(), std::ssize(description));

    Document document;
    const auto decode = [&] {
        require(header.version > 0, "it has no version");
        require(crc32c(description) == header.checksum, "its description does not match its checksum");
        Decoder<OnDemand> decoder(description, file);
        document.fields(decoder);
        require(decoder.at_end(), "it goes on after its end");
    };
    blaming(decode, name.op, ": ", name.path, ": is damaged");
    return document;
}

} // namespace reel::detail::saved
