// Does the jobs that check.py writes to its input, one on each line. Each answer is a line with an error, or with a
// shape that the elements then follow.
#include <reel/data/images.hpp>

#include <fstream>
#include <iostream>
#include <sstream>

using namespace reel;

namespace {

Tensor read_raw(const std::string& path, std::istream& job) {
    std::string dtype;
    Shape shape{0, 0, 0};
    job >> dtype >> shape[0] >> shape[1] >> shape[2];
    std::ostringstream bytes;
    bytes << std::ifstream(path, std::ios::binary).rdbuf();
    return reshape(data::decode_raw(data::bytes_of(bytes.str()), dtype == "uint8" ? u8 : f32), shape);
}

Tensor result_of(std::istream& job) {
    std::string action, path;
    job >> action >> path;
    if (action == "decode") {
        image::DecodeOptions options;
        job >> options.channels >> options.size.height >> options.size.width >> options.apply_exif_orientation >>
            options.exact_resize >> options.allow_damage;
        return permute(io::read_image(path, options), {1, 2, 0});
    }
    const Tensor x = read_raw(path, job);
    if (action == "encode") return image::encode_png(x, {image::Layout::channels_last});
    image::Size size;
    int mode = 0;
    bool antialias = false;
    job >> size.height >> size.width >> mode >> antialias;
    return image::resize(x, size.height, size.width,
                         {static_cast<image::Interpolation>(mode), antialias, image::Layout::channels_last});
}

} // namespace

int main() {
    for (std::string line; std::getline(std::cin, line);) {
        try {
            std::istringstream job(line);
            const Tensor result = contiguous(result_of(job));
            std::cout << result.dtype() << ' ' << result.shape() << '\n';
            std::cout.write(result.layout().as<char>(), result.layout().bytes());
        } catch (const Error& error) {
            std::cout << "error " << error.what() << '\n';
        }
        std::cout.flush();
    }
}
