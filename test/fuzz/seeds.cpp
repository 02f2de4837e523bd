// Checks that each target takes its seeds and refuses half of one. Given a folder, it keeps them there, by target.
#include "target.hpp"

#include <filesystem>
#include <fstream>
#include <iostream>

#include <unistd.h>

int main(int count, char** arguments) {
    namespace fs = std::filesystem;
    const fs::path scratch = fs::temp_directory_path() / ("reel-seed-" + std::to_string(getpid()));
    int failures = 0;
    for (const reel::fuzz::Target& target : reel::fuzz::targets()) {
        int number = 0, refused_halves = 0;
        for (const std::string& seed : target.seeds(scratch)) {
            const std::string name = "seed-" + std::to_string(++number), refusal = target.run(seed);
            if (!refusal.empty()) ++failures, std::cout << target.name << ' ' << name << ": " << refusal << '\n';
            refused_halves += !target.run(seed.substr(0, seed.size() / 2)).empty();
            if (count < 2) continue;
            fs::create_directories(fs::path(arguments[1]) / target.name);
            std::ofstream(fs::path(arguments[1]) / target.name / name, std::ios::binary) << seed;
        }
        std::cout << target.name << ": " << number << " seeds, " << refused_halves << " refused when halved\n";
        failures += refused_halves == 0;
    }
    fs::remove(scratch);
    return failures > 0;
}
