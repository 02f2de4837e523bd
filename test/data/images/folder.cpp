#include "../../io/files.hpp"
#include "../../support/matchers.hpp"

#include <reel/data/images.hpp>

#include <set>

using namespace reel;
using namespace reel::testing;
using Numbers = std::vector<int64_t>;

namespace {

/// An image that is known by its one colour.
void add_image(const std::filesystem::path& path, int shade, int64_t side = 6) {
    write_file(path, data::text_of(image::encode_png(full({side, side}, shade, u8))));
}

int64_t shade_of(const Tensor& image) { return image[{0, 0, 0}].item<int64_t>(); }

Numbers shades_in(const data::Dataset<2>& images) {
    Numbers shades;
    for (const auto& [image, label] : images) shades.push_back(shade_of(image));
    return shades;
}

/// Shades below 40 are of the class "a", and the ten others of "b".
struct TwoClasses : TemporaryFolder {
    TwoClasses() {
        for (int i = 0; i < 50; ++i) add_image(path() / (i < 40 ? "a" : "b") / (std::to_string(100 + i) + ".png"), i);
    }
};

} // namespace

TEST_CASE("an image comes back as it was written") {
    manual_seed(1);
    const TemporaryFolder folder;
    const Tensor x = randint(256, {3, 7, 9}, u8);
    io::write_png(folder / "x.png", x);
    CHECK_THAT(io::read_image(folder / "x.png"), equals(x));
    CHECK_THAT(image::decode(image::encode_png(movedim(x, 0, 2))), equals(x));
    CHECK_THAT(image::decode(image::encode_png(x), {.size = {4, 5}}), equals(image::resize(x, 4, 5)));
    CHECK_ERROR(io::read_image(folder / "y.png"), "y.png", "cannot open");
    CHECK_ERROR(io::read_image(folder / "x.png", {.max_pixels = 62}), "x.png", "7 x 9", "max_pixels");
    CHECK_ERROR(io::read_image(folder / "x.png", {.size = {4}}), "4 x 0");
    CHECK_ERROR(io::read_image(folder / "x.png", {.channels = 5}), "channels");
    CHECK_ERROR(image::decode(x), "one axis");
    CHECK_ERROR(io::write_png(folder / "x.png", unsqueeze(x, 0)), "write_png", "x[i]");
}

TEST_CASE("image_folder finds the images of a folder as people keep it") {
    const TemporaryFolder folder, elsewhere;
    int shade = 0;
    for (const char* name :
         {"Zebra/z.png", "cat/1.PNG", "cat/2.jpg", "cat/3", "cat/4.webp", "cat/more/deep/5.JPeG", "dog é/6.png"})
        add_image(folder / name, shade++);
    add_image(elsewhere / "7.png", shade);
    std::filesystem::create_directory_symlink(elsewhere.path(), folder / "linked");
    std::filesystem::create_directory_symlink(folder.path(), folder / "cat/more/loop");
    for (const char* name :
         {"cover.png", ".cache/a.png", "cat/.ipynb_checkpoints/1.png", "__MACOSX/cat/1.png", "cat/1.png.bak"})
        add_image(folder / name, 99);
    for (const char* name : {"cat/._1.PNG", "cat/.DS_Store", "cat/Thumbs.db", "cat/README", "labels.csv"})
        write_file(folder / name, "no image");

    const auto images = data::image_folder(folder.path(), {.shuffle = false});
    CHECK(images.classes() == std::vector<std::string>{"Zebra", "cat", "dog é", "linked"});
    CHECK(images.cardinality() == 8);
    CHECK(images.paths()[1] == folder / "cat/1.PNG");
    CHECK(shades_in(images) == Numbers{0, 1, 2, 3, 4, 5, 6, 7});
    const auto [x, y] = *images.batch(8).begin();
    CHECK(x.shape() == Shape(8, 3, 6, 6));
    CHECK_THAT(y, equals(tensor({0, 1, 1, 1, 1, 1, 2, 3})));

    const auto chosen = data::image_folder(
        folder.path(), {.size = {2, 5}, .channels = 1, .classes = {"linked", "Zebra"}, .shuffle = false});
    CHECK(shades_in(chosen) == Numbers{7, 0});
    CHECK(chosen.labels() == Numbers{0, 1});
    CHECK(std::get<0>(*chosen.begin()).shape() == Shape(1, 2, 5));
}

TEST_CASE("image_folder says what is wrong with a folder") {
    const TwoClasses folder;
    CHECK_ERROR(data::image_folder(folder / "c"), "/c", "cannot list");
    CHECK_ERROR(data::image_folder(folder / "a"), "no subfolders");
    CHECK_ERROR(data::image_folder(folder.path(), {.classes = {"a", "c"}}), "\"c\"");
    CHECK_ERROR(data::image_folder(folder.path(), {.classes = {"a", "a"}}), "twice");
    write_file(folder / "a/moving.gif", "GIF89a");
    CHECK_ERROR(data::image_folder(folder.path()), "moving.gif", "skip_other_formats");
    CHECK(data::image_folder(folder.path(), {.skip_other_formats = true}).cardinality() == 50);
    std::filesystem::remove(folder / "a/moving.gif");
    std::filesystem::create_directory(folder / "empty");
    CHECK_ERROR(data::image_folder(folder.path()), "\"empty\"");
    CHECK(data::image_folder(folder.path(), {.classes = {"empty", "b"}}).labels() == Numbers(10, 1));
    write_file(folder / "empty/cut.png", read_file(folder / "a/100.png").substr(0, 50));
    CHECK_ERROR(shades_in(data::image_folder(folder.path())), "cut.png", "byte 50");
}

TEST_CASE("image_folder shuffles anew in each pass, whatever the threads, and its position can be restored") {
    const TwoClasses folder;
    const auto make = [&](int parallel) {
        return data::image_folder(folder.path(), {.seed = 5, .parallel = parallel});
    };
    const auto images = make(4);
    const Numbers first = shades_in(images);
    CHECK(std::set(first.begin(), first.end()).size() == 50);
    CHECK(shades_in(images) != first);
    CHECK(shades_in(make(1)) == first);

    auto cursor = make(4).cursor(), restored = make(4).cursor();
    for (int i = 0; i < 20; ++i) REQUIRE(cursor.next());
    restored.restore(cursor.position());
    for (int i = 20; i < 50; ++i) CHECK(shade_of(std::get<0>(restored.next().value())) == first[i]);
}

TEST_CASE("the parts of an image folder never overlap, and read only their own files") {
    const TwoClasses folder;
    const auto images = data::image_folder(folder.path());
    const auto [train, validation] = images.split(0.8);
    CHECK(train.cardinality() == 40);
    CHECK(validation.labels() == Numbers{0, 0, 0, 0, 0, 0, 0, 0, 1, 1});
    CHECK(validation.paths() == data::image_folder(folder.path()).split(40).second.paths());
    CHECK(validation.paths() != images.split(0.8, 1).second.paths());
    const Numbers both = shades_in(train.concatenate(validation));
    CHECK(std::set(both.begin(), both.end()).size() == 50);
    CHECK(shades_in(images.split(1.0).second).empty());
    CHECK_ERROR(images.split(51), "51");
    CHECK(images.shard(20, 3).paths() == std::vector{images.paths()[3], images.paths()[23], images.paths()[43]});
    for (const std::string& path : train.paths()) std::filesystem::remove(path);
    CHECK(shades_in(validation).size() == 10);
}
