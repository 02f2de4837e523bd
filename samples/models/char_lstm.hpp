// A language model over characters: an embedding, one LSTM layer and a linear head.
#pragma once

#include <reel/nn/embedding.hpp>
#include <reel/nn/recurrent.hpp>
#include <reel/ops/shape.hpp>

namespace models {

struct CharLstm : reel::nn::Module {
    reel::nn::Embedding embed;
    reel::nn::LSTM lstm;
    reel::nn::Dense head;

    CharLstm(int64_t vocabulary, int64_t width, int64_t hidden)
        : embed(add("embed", reel::nn::Embedding(vocabulary, width))),
          lstm(add("lstm", reel::nn::LSTM(width, hidden, {.batch_first = true}))),
          head(add("head", reel::nn::Dense(hidden, vocabulary))) {}

    /// From characters [batch, steps] to the logits of those that follow, [batch * steps, vocabulary].
    reel::Tensor operator()(const reel::Tensor& x) const { return flatten(head(lstm(embed(x)).output), 0, 1); }
};

} // namespace models
