// Times whole passes over a batched dataset, as peers/input_peer.py does.
#pragma once

#include <reel/data/dataset.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <iostream>

inline std::int64_t samples_in(const reel::Tensor& batch) { return batch.size(0); }
inline std::int64_t samples_in(const reel::data::Features& batch) { return batch[batch.names().front()].size(0); }
template <class... Tensors>
std::int64_t samples_in(const std::tuple<Tensors...>& batch) {
    return std::get<0>(batch).size(0);
}

/// Prints the median of five passes after one, as a line of JSON.
template <std::size_t N>
void report_rate(const char* name, const reel::data::Dataset<N>& batches) {
    std::array<double, 6> rates{};
    for (double& rate : rates) {
        const auto start = std::chrono::steady_clock::now();
        std::int64_t samples = 0;
        for (const auto& batch : batches) samples += samples_in(batch);
        const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
        rate = static_cast<double>(samples) / elapsed.count();
    }
    std::sort(rates.begin() + 1, rates.end());
    std::cout << R"({"peer": "reel", "pipeline": ")" << name << R"(", "samples_per_s": )" << std::llround(rates[3])
              << "}\n";
}
