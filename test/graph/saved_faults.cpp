// Graph files that are cut, damaged, newer, or made up.
#include "../support/matchers.hpp"
#include "reloaded.hpp"

#include <reel/io/crc32c.hpp>

namespace reel::testing {
namespace {

constexpr size_t version_at = 8, checksum_at = 12, length_at = 16, header_bytes = 24;

class Loader {
public:
    Graph operator()(const std::string& bytes) const {
        write_file(folder_ / "given.reel", bytes);
        return io::load_graph(folder_ / "given.reel");
    }

private:
    TemporaryFolder folder_;
};

std::string bytes_of(const Graph& graph) {
    const TemporaryFolder folder;
    io::save(folder / "graph", graph);
    return read_file(folder / "graph");
}

std::string small_file() {
    const Variable w(randn({10, 10}));
    return bytes_of(trace([&](Tensor x) { return tanh(matmul(x, w) + 1); }).graph(zeros(10)));
}

size_t description_bytes(const std::string& file) {
    uint64_t length = 0;
    std::memcpy(&length, &file[length_at], sizeof length);
    return length;
}

std::string with_new_checksum(std::string file) {
    const uint32_t checksum = detail::crc32c(std::string_view(file).substr(header_bytes, description_bytes(file)));
    std::memcpy(&file[checksum_at], &checksum, sizeof checksum);
    return file;
}

} // namespace

TEST_CASE("a graph file that is cut, extended or changed anywhere is refused") {
    const Loader load;
    const std::string file = small_file();
    CHECK(load(file).node_count() == 4);
    for (size_t at = 0; at < file.size(); ++at) {
        CAPTURE(at);
        CHECK_ERROR(load(file.substr(0, at)), "load_graph", "given.reel", "cut short");
        std::string changed = file;
        changed[at] = static_cast<char>(changed[at] ^ 1 << at % 8);
        CHECK_ERROR(load(changed), "load_graph", "given.reel", at < checksum_at ? "" : "damaged");
    }
    CHECK_ERROR(load(file + '\0'), "damaged", "after its end");
}

TEST_CASE("a newer graph file, an unknown op and other kinds of file get errors of their own") {
    const Loader load;
    std::string newer = small_file(), unknown = newer;
    newer[version_at] = 2;
    CHECK_ERROR(load(newer), "version 2", "newer reel");
    unknown.replace(unknown.find("tanh"), 4, "tonh");
    CHECK_ERROR(load(with_new_checksum(unknown)), "given.reel", "node 3 of graph", "tonh: is an unknown op");

    const TemporaryFolder folder;
    io::save(folder / "weights", nn::Dense(2, 2));
    CHECK_ERROR(io::load_graph(folder / "weights"), "not a graph file", "io::load");
    io::save(folder / "graph", trace([](Tensor x) { return x + 1; }).graph(ones(1)));
    CHECK_ERROR(io::load(folder / "graph", nn::Dense(2, 2)), "is a graph file", "io::load_graph");
    CHECK_ERROR(io::load_graph(folder / "none"), "none", "cannot open");
    CHECK_ERROR(io::load_graph(folder.path()), "a folder");
}

TEST_CASE("a changed description with a valid checksum is refused, or gives a graph that can be saved") {
    const Loader load;
    const std::string file = read_file(std::filesystem::path(REEL_TEST_SOURCES) / "step-v1.reel");
    Random random(1);
    int refused = 0;
    constexpr int trials = 500;
    for (int trial = 0; trial < trials; ++trial) {
        CAPTURE(trial);
        std::string changed = file;
        char& byte = changed[header_bytes + random.integer(0, static_cast<int64_t>(description_bytes(file)) - 1)];
        byte = static_cast<char>(random.one_in(4) ? random.integer(0, 255) : byte + random.pick({-1, 1, 2}));
        try {
            const Graph graph = load(with_new_checksum(changed));
            if (trial % 10 == 0) CHECK_NOTHROW(load(bytes_of(graph)));
        } catch (const Error&) {
            ++refused;
        }
    }
    CHECK(refused > trials / 4);
    CHECK(refused < trials);
}

} // namespace reel::testing
