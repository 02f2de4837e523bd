#pragma once

#include <reel/data/records.hpp>

namespace reel::data {

/// The elements of both are (u8 [3, 32, 32], i64 []): an image and its label.
struct Cifar10 {
    Dataset<2> train, test;
};

/// Streams the binary release of CIFAR-10 from its folder, or from the folder that it was unpacked into. The files may
/// be gzipped. One that is missing or of a wrong size is an error at once.
[[nodiscard]] Cifar10 cifar10(const io::Path& folder);

} // namespace reel::data

#if REEL_DEFINITIONS
namespace reel {
namespace detail::pipeline {

REEL_ON_DEMAND class CifarRecords final : public FileReader {
public:
    static constexpr int64_t record_bytes = 1 + 3 * 32 * 32, classes = 10;

    explicit CifarRecords(const std::string& path) : records_("cifar10", path, record_bytes, {}) {
        if (records_.file().file().size() == 0) records_.file().name().fail("is empty; download it again?");
    }

    bool next(Element& element) override {
        const std::string_view record = records_.next_bytes();
        if (record.empty()) return false;
        const auto label = static_cast<unsigned char>(record[0]);
        if (label >= classes)
            records_.file().name().fail("the record at offset ", records_.file().offset() - record_bytes, " has label ",
                                        int{label}, ", and CIFAR-10's are 0 to 9; is it corrupt, or another dataset?");
        Tensor components[] = {Tensor(new_array({3, 32, 32}, u8)), integer_scalar(label)};
        record.copy(components[0].layout().as<char>(), record_bytes - 1, 1);
        element = element_of("cifar10", components, names_);
        return true;
    }
    void skip(int64_t count) override { records_.skip(count); }

    /// `data::unknown` for a compressed file.
    int64_t count() const {
        const std::optional<int64_t> size = records_.file().remaining();
        return size ? *size / record_bytes : data::unknown;
    }

private:
    FixedRecords records_;
    Ref<Names> names_ = names_of("cifar10", {"image", "label"});
};

inline std::string find_cifar_file(const char* folder, const char* name) {
    std::string tried;
    for (const char* inner : {"/", "/cifar-10-batches-bin/"})
        for (const char* suffix : {".bin", ".bin.gz"}) {
            std::string path = joined(folder, inner, name, suffix);
            if (is_file(path.c_str())) return path;
            tried.append("\n  ").append(path);
        }
    fail("cifar10", "found no ", name, ".bin in \"", folder,
         "\"; name the folder of the binary release, not of the Python one. Tried:", tried);
}

} // namespace detail::pipeline

namespace data {

REEL_BEGIN_OPS(Cifar)
REEL_OP(Cifar10) cifar10(const io::Path& folder) {
    using namespace detail::pipeline;
    const auto part = [&](std::initializer_list<const char*> names) {
        std::vector<std::string> paths;
        int64_t total = 0;
        for (const char* name : names) {
            const int64_t count =
                CifarRecords<OnDemand>(paths.emplace_back(find_cifar_file(folder.c_str(), name))).count();
            total = count == unknown || total == unknown ? unknown : total + count;
        }
        const auto open = [](const std::string& path) { return std::make_unique<CifarRecords<OnDemand>>(path); };
        return Dataset<2>(read_files("cifar10", {}, paths, open, total));
    };
    return {part({"data_batch_1", "data_batch_2", "data_batch_3", "data_batch_4", "data_batch_5"}),
            part({"test_batch"})};
}
REEL_END_OPS(Cifar)

} // namespace data
} // namespace reel
#endif
