// Every rank can make every rank's input, so it checks each collective against plain ops.
#include "ranks.hpp"

using namespace ranks;

namespace {

/// Small whole numbers, whose sums every dtype holds. It is a transposed view.
Tensor input_of(int rank, int64_t rows, DType dtype) {
    const Tensor numbers = remainder(arange(3 * rows) * (rank + 2) + rank, dtype == boolean ? 2 : 7);
    return transpose(reshape(numbers, {3, rows}).to(dtype), 0, 1);
}

Tensor stacked_inputs(int64_t rows, DType dtype) {
    std::vector<Tensor> all;
    for (int rank = 0; rank < distributed::Group().size(); ++rank) all.push_back(input_of(rank, rows, dtype).to(f64));
    return stack(all);
}

void check_collectives(Device device, std::initializer_list<DType> dtypes, std::initializer_list<int64_t> sizes) {
    const distributed::Group group;
    for (const DType dtype : dtypes)
        for (const int64_t rows : sizes) {
            CAPTURE(dtype, rows);
            const Tensor x = input_of(group.rank(), rows, dtype).to(device), all = stacked_inputs(rows, dtype);
            CHECK(same_bits(group.all_reduce(x), sum(all, 0).to(dtype)));
            CHECK(same_bits(group.all_reduce(x, Reduce::min), amin(all, 0).to(dtype)));
            CHECK(same_bits(group.all_reduce(x, Reduce::max), amax(all, 0).to(dtype)));
            if (is_floating(dtype))
                CHECK(close(group.all_reduce(x, Reduce::mean).to(f64), mean(all, 0), is_half(dtype) ? 1e-2 : 1e-6));
            CHECK(same_bits(group.broadcast(x, group.size() - 1), input_of(group.size() - 1, rows, dtype)));
            std::vector<Tensor> parts(group.size());
            for (int rank = 0; rank < group.size(); ++rank) parts[rank] = input_of(rank, rows * rank, dtype);
            CHECK(same_bits(group.all_gather(parts[group.rank()].to(device)), cat(parts)));
            CHECK(same_bits(x, input_of(group.rank(), rows, dtype)));
        }
}

} // namespace

TEST_CASE("collectives take every dtype, any layout, and no or few elements", "[any]") {
    check_collectives({}, {boolean, u8, i32, i64, f32, f64, f16, bf16}, {0, 1, 50});
}

TEST_CASE("a large tensor goes in pieces", "[any]") { check_collectives({}, {f64}, {200'003}); }

TEST_CASE("collectives on a GPU go through NCCL", "[gpu]") {
    const distributed::Group group;
    CHECK(group.gpu() == Device::cuda(cuda::device_count() > 1 ? group.local_rank() : 0));
    check_collectives(group.gpu(), {u8, f32}, {0, 50});
    CHECK(group.all_reduce(ones(3, f32, group.gpu())).device() == group.gpu());
}

TEST_CASE("NCCL is called even if there is one GPU, for which a group would skip it", "[gpu]") {
    const distributed::Group group;
    detail::ranks::Turn turn(detail::ranks::Job::instance(), "a test");
    turn.agree();
    const Tensor x = arange(1000, f32, group.gpu()), copy = zeros_like(x);
    detail::ranks::Reductions reductions(turn);
    const Tensor total = reductions.start(x, Reduce::sum);
    reductions.finish();
    detail::ranks::broadcast_into(copy, total, 0, turn);
    CHECK(same_bits(copy, x * group.size()));
}

// It needs 5 GB for each rank.
TEST_CASE("a tensor may have more than 2^31 elements", "[.huge]") {
    const distributed::Group group;
    constexpr int64_t count = (int64_t{1} << 31) + 5;
    const auto is_all = [](const Tensor& x, int value) {
        return min(x).item<int>() == value && max(x).item<int>() == value;
    };
    const Tensor x = full(count, group.rank() + 1, u8);
    CHECK(is_all(group.all_reduce(x), group.size() * (group.size() + 1) / 2));
    CHECK(is_all(group.broadcast(x), 1));
    const Tensor joined = group.all_gather(group.rank() == 0 ? x : slice(x, 0, 0, 1));
    CHECK(is_all(slice(joined, 0, 0, count), 1));
    CHECK(joined[-1].item<int>() == group.size());
}

TEST_CASE("sums that round have the same bits on all ranks, and a NaN spreads", "[any]") {
    const distributed::Group group;
    manual_seed(group.rank());
    CHECK(same_on_all_ranks(group.all_reduce(randn(1001) * exp(10 * randn(1001)), Reduce::mean)));
    const Tensor x = tensor(group.rank() == group.size() - 1 ? NAN : 1.F);
    for (const Reduce how : {Reduce::sum, Reduce::min, Reduce::max})
        CHECK(std::isnan(group.all_reduce(x, how).item<float>()));
}

TEST_CASE("scalars gather into a vector, and a text is broadcast", "[any]") {
    const distributed::Group group;
    CHECK(same_bits(group.all_gather(tensor(group.rank())), arange(group.size())));
    CHECK(group.broadcast(std::string(group.rank() + 2, 'a'), group.size() - 1) == std::string(group.size() + 1, 'a'));
}

TEST_CASE("a trace communicates on every call", "[any]") {
    const distributed::Group group;
    const auto f = trace([&](const Tensor& x) {
        group.barrier();
        return group.all_reduce(transpose(x, 0, 1)) + group.broadcast(x * (group.rank() + 1));
    });
    for (int call = 1; call < 3; ++call)
        CHECK(close(f(full({2, 2}, call, f32)), full({2, 2}, call * (group.size() + 1), f32)));
}

TEST_CASE("bad arguments are refused", "[any]") {
    const distributed::Group group;
    CHECK_THROWS_WITH(group.all_reduce(Variable(ones(2))), ContainsSubstring("has no gradient"));
    CHECK_THROWS_WITH(group.all_reduce(arange(2), Reduce::mean), ContainsSubstring("floating-point"));
    CHECK_THROWS_WITH(group.all_gather(Tensor()), ContainsSubstring("undefined"));
    CHECK_THROWS_WITH(group.broadcast(ones(2), group.size()), ContainsSubstring("there is no rank"));
    CHECK_THROWS_WITH(group.set_timeouts({.idle = 0}), ContainsSubstring("positive"));
}

TEST_CASE("ranks that differ all get an error that names the odd one, and can go on", "[several]") {
    const distributed::Group group;
    const bool is_odd = group.rank() == 1;
    const auto names = [](const std::string& call) { return ContainsSubstring("rank 1 is at " + call); };
    CHECK_THROWS_WITH(group.all_reduce(ones(is_odd ? Shape{3, 2} : Shape{2, 3})),
                      names("all_reduce(sum) of f32 [3, 2]"));
    CHECK_THROWS_WITH(group.all_reduce(ones(2, is_odd ? i32 : f32)), names("all_reduce(sum) of i32"));
    CHECK_THROWS_WITH(group.all_reduce(ones(2), is_odd ? Reduce::max : Reduce::sum), names("all_reduce(max)"));
    CHECK_THROWS_WITH(group.broadcast(ones(2), is_odd ? 1 : 0), names("broadcast from rank 1"));
    CHECK_THROWS_WITH(group.all_gather(ones({1, is_odd ? 4 : 5})), names("all_gather"));
    CHECK_THROWS_WITH(is_odd ? group.barrier() : void(group.all_reduce(ones(2))), names("barrier"));
    CHECK(group.all_reduce(tensor(1)).item<int>() == group.size());
}

TEST_CASE("the ranks of a host split its cores", "[any]") {
    const distributed::Group group;
    const auto threads = group.all_reduce(tensor(get_num_threads())).item<int>();
    CHECK(threads <= std::max<int>(group.size(), std::thread::hardware_concurrency()));

    const auto cores = [](int first, int end) {
        cpu_set_t set{};
        for (int core = first; core < end; ++core) CPU_SET(core, &set);
        return set;
    };
    const auto share = [](const std::vector<cpu_set_t>& all, double quota = 1e9) {
        return static_cast<int>(detail::ranks::share_of_cores(all, 0, quota));
    };
    CHECK(share({cores(0, 12), cores(0, 12), cores(0, 12)}) == 4);
    CHECK(share({cores(0, 8), cores(8, 16), cores(0, 8), cores(8, 16)}) == 4);
    CHECK(share({cores(0, 6), cores(6, 8)}) == 6);
    CHECK(share({cores(0, 64), cores(0, 64)}, 6) == 3);
    CHECK(share({cores(0, 2), cores(0, 2), cores(0, 2)}) == 0);
    CHECK(detail::ranks::is_bound_narrowly(cores(0, 1), 4, cores(0, 16)));
    CHECK_FALSE(detail::ranks::is_bound_narrowly(cores(0, 2), 8, cores(0, 16)));
    CHECK_FALSE(detail::ranks::is_bound_narrowly(cores(0, 4), 2, cores(0, 16)));
}
