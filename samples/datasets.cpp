// The four ways to iterate over a dataset, and what shuffle, batch and repeat do together.
#include <reel/reel.hpp>

#include <iostream>

using namespace reel;

namespace {

void print(const Tensor& x) {
    std::cout << ' ';
    const char* separator = x.rank() ? "[" : "";
    for (const int value : x.to_vector<int>()) std::cout << std::exchange(separator, " ") << value;
    std::cout << (x.rank() ? "]" : "");
}

void one_pass() {
    std::cout << "one pass:";
    for (Tensor i : data::range(5)) print(i);
}

void restart_with_new_data() {
    std::cout << "\nrestart with new data:";
    auto cursor = data::from_tensor_slices(tensor({1, 2, 3})).cursor();
    while (const auto x = cursor.next()) print(*x);
    cursor.restart(data::from_tensor_slices(tensor({10, 20})));
    while (const auto x = cursor.next()) print(*x);
}

void bind_in_turn() {
    std::cout << "\nbound in turn:";
    const auto train = data::range(4).batch(2), test = data::range(100, 103).batch(3);
    auto cursor = train.cursor();
    for (int epoch = 0; epoch < 2; ++epoch)
        for (const auto& dataset : {train, test}) {
            cursor.restart(dataset);
            for (Tensor batch : cursor) print(batch);
        }
    try {
        cursor.restart(data::range(4));
    } catch (const Error& error) {
        std::cout << "\n  " << error.what();
    }
}

void switch_among_live_cursors() {
    std::cout << "\nswitching:";
    auto train = data::range(4).repeat().cursor(), validation = data::range(100, 200).cursor();
    for (int step = 1; step <= 9; ++step) print(*(step % 3 == 0 ? validation : train).next());
}

void shuffle_batch_repeat() {
    std::cout << "\nshuffle(4).batch(4).repeat(2):";
    for (Tensor batch : data::from_tensor_slices(arange(11)).shuffle(4).batch(4).repeat(2)) print(batch);
}

void save_and_restore() {
    const auto pipeline = [] { return data::range(8).shuffle(8, {.seed = 1}).prefetch(2); };
    auto cursor = pipeline().cursor();
    std::cout << "\nbefore saving:";
    for (int step = 0; step < 3; ++step) print(*cursor.next());
    const data::Position position = cursor.position();
    std::cout << "\nafter saving:";
    for (Tensor i : cursor) print(i);

    auto resumed = pipeline().cursor();
    resumed.restore(position);
    std::cout << "\nrestored:";
    for (Tensor i : resumed) print(i);
    std::cout << '\n';
}

} // namespace

int main() {
    one_pass();
    restart_with_new_data();
    bind_in_turn();
    switch_among_live_cursors();
    shuffle_batch_repeat();
    save_and_restore();
}
