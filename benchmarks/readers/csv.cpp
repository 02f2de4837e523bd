// Times data::csv on the files that csv_peer.py makes.
#include "rate.hpp"

#include <reel/data/csv.hpp>

#include <CLI/CLI.hpp>

using namespace reel;

int main(int argc, char** argv) {
    std::string unused, scratch;
    CLI::App app("Times the reading of a narrow and a wide CSV file.");
    app.add_option("--data", unused, "Not used: the files are generated");
    app.add_option("--scratch", scratch, "Where csv_peer.py has made the files")->required();
    CLI11_PARSE(app, argc, argv);
    try {
        for (const char* pipeline : {"csv", "csv_wide"}) {
            const std::string path = scratch + "/" + pipeline + ".csv";
            report_rate(pipeline, data::csv(path, {data::other_columns(), data::column("label").as(i64)}).batch(256));
        }
    } catch (const Error& error) {
        std::cerr << error.what() << "\nRun csv_peer.py with the same --scratch first.\n";
        return 1;
    }
}
