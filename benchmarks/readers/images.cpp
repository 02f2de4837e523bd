// Reads the image folders that images_peer.py makes, and prints samples per second as it does.
#include "rate.hpp"

#include <reel/data/images.hpp>

#include <CLI/CLI.hpp>

int main(int argc, char** argv) try {
    using namespace reel;
    CLI::App app("Times data::image_folder on small PNGs, and on JPEGs that it resizes");
    std::string cifar, scratch;
    app.add_option("--data", cifar, "Unused: the peer makes the images from it");
    app.add_option("--scratch", scratch, "Where images_peer.py has made its folders")->required();
    CLI11_PARSE(app, argc, argv);

    constexpr std::int64_t batch = 32;
    report_rate("png-folder", data::image_folder(scratch + "/png-folder").batch(batch).prefetch());
    for (const char* name : {"jpeg-folder", "large-jpeg-folder"})
        report_rate(name, data::image_folder(scratch + "/" + name, {.size = {224, 224}}).batch(batch).prefetch());
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
