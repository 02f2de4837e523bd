// A case is a model, NAME.onnx, and what reel gives for some inputs, NAME.safetensors. check.py compares the two.
#pragma once

#include <reel/io/onnx.hpp>
#include <reel/io/safetensors.hpp>

#include <functional>

namespace reel::testing {

using Tensors = std::vector<Tensor>;

class Case {
public:
    /// `path` has no ending.
    explicit Case(std::string path) : path_(std::move(path)) {}

    std::string model() const { return path_ + ".onnx"; }

    void add_run(const Tensors& inputs, const Tensors& outputs) {
        for (size_t i = 0; i < inputs.size(); ++i) tensors_[detail::joined(runs_, " input ", i)] = inputs[i];
        for (size_t i = 0; i < outputs.size(); ++i) tensors_[detail::joined(runs_, " output ", i)] = outputs[i];
        ++runs_;
    }
    void write() const { io::write_safetensors(path_ + ".safetensors", tensors_); }

private:
    std::string path_;
    std::map<std::string, Tensor> tensors_;
    int runs_ = 0;
};

/// `samples` for each row of the table of ops.
void write_rows(const std::string& folder, int samples);
void write_models(const std::string& folder);
void write_workloads(const std::string& folder, const std::string& specs);

} // namespace reel::testing
