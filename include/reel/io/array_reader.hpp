// Turns the stored elements of an npy or IDX array into tensors.
#pragma once

#include <reel/core/tensor.hpp>
#include <reel/cpu/convert.hpp>
#include <reel/cpu/walk.hpp>
#include <reel/io/array_header.hpp>
#include <reel/io/byte_order.hpp>
#include <reel/io/zip_format.hpp>

#include <bit>

namespace reel::detail {

/// What a zip archive says of the member that holds an array.
struct MemberFacts {
    /// Of the member's bytes in the file.
    int64_t offset = 0;
    std::optional<uint32_t> crc = {};
};

/// A template only so that programs that read no array compile none of it.
template <class OnDemand = void>
class ArrayReader {
public:
    /// The file is borrowed, and has shown the header but not passed it.
    ArrayReader(ByteReader& file, const ArrayHeader& header, MemberFacts member = {})
        : file_(file), header_(header), member_(member) {
        pass(file.peek(header.bytes).substr(0, header.bytes));
        require_elements(file, header);
        numel_ = header.numel();
        advance(0);
    }

    const Shape& shape() const { return header_.shape; }

    /// Fortran order stays as it is in memory, as a view.
    Tensor read_all() {
        Tensor result = read(shape());
        if (!header_.fortran_order) return result;
        View& view = result.array()->view;
        Sizes strides;
        for (int axis = 0; axis < view.rank(); ++axis) strides.push_back(shape().product(0, axis));
        view = view.restrided(shape(), strides);
        return result;
    }

    /// The number of positions along the first axis.
    int64_t rows() const {
        if (shape().empty()) file_.name().fail("holds a scalar, which has no rows");
        return shape()[0];
    }
    int64_t rows_left() const { return rows() - row_; }

    Tensor read_row() { return rows_are_runs() ? (++row_, read(row_shape_)) : gather_row(); }

    void skip_rows(int64_t count) {
        count = std::min(count, rows_left());
        row_ += count;
        if (!rows_are_runs()) return;
        const int64_t elements = count * row_shape_.product(0, row_shape_.rank());
        int64_t bytes = elements * header_.type.size;
        for (std::string_view ahead; member_.crc && bytes > 0 && !(ahead = file_.peek().substr(0, bytes)).empty();) {
            pass(ahead);
            bytes -= std::ssize(ahead);
        }
        if (file_.skip(bytes) != bytes) refuse_end(file_, header_);
        advance(elements);
    }

private:
    /// What is read is checked and decoded while it is still in the processor's cache.
    static constexpr int64_t block_bytes = 256 << 10;

    bool rows_are_runs() const { return !header_.fortran_order || shape().rank() == 1; }

    /// In Fortran order, neighbouring rows share their cache lines, so a band of them is turned at once.
    Tensor gather_row() {
        if (!whole_.defined()) whole_ = read_all();
        if (row_ >= band_end_) {
            const View band = whole_.layout().narrowed(0, row_, std::min<int64_t>(rows_left(), 64));
            band_ = Tensor(new_array(band.shape, band.dtype));
            cpu::copy(band_.layout(), band);
            band_end_ = row_ + band.shape[0];
        }
        Tensor row(new_array(row_shape_, band_.dtype()));
        cpu::copy(row.layout(), band_.layout().selected(0, band_.size(0) - (band_end_ - row_++)));
        return row;
    }

    /// The next elements, as they come.
    Tensor read(const Shape& sizes) {
        Tensor result(new_array(sizes, header_.type.dtype()));
        const View& out = result.layout();
        const int parts = file_.remaining() ? parts_for(out.numel * header_.type.size, 2 * block_bytes) : 1;
        if (parts > 1)
            read_in_parts(out, parts);
        else
            decode(out, {0, out.numel}, crc_,
                   [&](void* into, int64_t, int64_t bytes) { read_elements(file_, header_, into, bytes); });
        advance(out.numel);
        return result;
    }

    void read_in_parts(const View& out, int parts) {
        const int64_t start = member_.offset + file_.offset(), size = header_.type.size;
        crc_ = zip::crc_in_parts(crc_, out.numel * size, parts, [&](Range range) {
            uint32_t crc = 0;
            decode(out, {range.begin / size, range.end / size}, crc,
                   [&](void* into, int64_t at, int64_t bytes) { file_.file().read(start + at, into, bytes); });
            return crc;
        });
        file_.skip(out.numel * size);
    }

    /// `fetch(into, at, bytes)` gives the stored bytes, in order.
    void decode(const View& out, Range range, uint32_t& crc, FunctionRef<void*, int64_t, int64_t> fetch) const {
        const StoredType& type = header_.type;
        const int64_t block = std::min(block_bytes / type.size, range.size());
        const bool converts = type.size != size_of(out.dtype) || out.dtype == boolean;
        const Scratch<std::byte> narrow(converts ? block * type.size : 0);
        for (int64_t first = range.begin; first < range.end; first += block) {
            const int64_t count = std::min(block, range.end - first);
            std::byte *const to = out.data + first * size_of(out.dtype), *const stored = converts ? narrow.data() : to;
            fetch(stored, first * type.size, count * type.size);
            update_crc(crc, stored, count * type.size);
            if (type.big_endian) swap_byte_order(stored, count, type.size);
            if (converts) convert(to, stored, count);
            if (type.kind == 'u' && type.size == 8) require_i64(reinterpret_cast<const uint64_t*>(to), first, count);
        }
    }

    void convert(void* to, const void* from, int64_t count) const {
        const auto run = [&]<class To, class From>(To, From) {
            cpu::convert_run(static_cast<To*>(to), static_cast<const From*>(from), count);
        };
        const StoredType& type = header_.type;
        // NumPy takes any byte but zero as true.
        if (type.kind == 'b') return run(bool{}, std::uint8_t{});
        if (type.kind == 'f') return run(float{}, Float16{});
        if (type.size == 1) return run(std::int32_t{}, std::int8_t{});
        if (type.size == 4) return run(int64_t{}, uint32_t{});
        return type.kind == 'i' ? run(std::int32_t{}, std::int16_t{}) : run(std::int32_t{}, std::uint16_t{});
    }

    void require_i64(const uint64_t* values, int64_t first, int64_t count) const {
        for (int64_t i = 0; i < count; ++i)
            if (values[i] > INT64_MAX)
                file_.name().fail("the uint64 at offset ", header_.bytes + 8 * (done_ + first + i), " is ", values[i],
                                  ", which i64 cannot hold; save the array as float64, or view it as int64");
    }

    void update_crc(uint32_t& crc, const void* from, int64_t bytes) const {
        if (member_.crc) crc = ::crc32_z(crc, static_cast<const Bytef*>(from), bytes);
    }

    void pass(std::string_view shown) {
        update_crc(crc_, shown.data(), shown.size());
        file_.consume(std::ssize(shown));
    }

    /// Checksums are verified before the last elements go out, as nobody may ask for more.
    void advance(int64_t elements) {
        done_ += elements;
        if (done_ < numel_) return;
        require_end(file_, header_);
        if (member_.crc && crc_ != *member_.crc)
            file_.name().fail("is corrupt: its ", file_.offset(), " bytes from offset ", member_.offset,
                              " do not match their CRC; download it again?");
    }

    ByteReader& file_;
    ArrayHeader header_;
    MemberFacts member_;
    Shape row_shape_ = header_.shape.erased(0);
    int64_t numel_ = 0, done_ = 0, row_ = 0;
    uint32_t crc_ = 0;
    /// For rows in Fortran order, each of which is spread over the whole file.
    Tensor whole_, band_;
    int64_t band_end_ = 0;
};

} // namespace reel::detail
