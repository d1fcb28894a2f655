#include "support/testing/trial.hpp"

#include "support/device_reference.hpp"
#include "support/host_reference.hpp"
#include "support/parallel.hpp"
#include "support/preshuffled.hpp"
#include "support/text.hpp"

namespace tilecast::support {
namespace {

void place(Layout& layout, Placement placement) {
    const int64_t vector = 128 / layout.type.format.bits();
    if (placement == Placement::odd) {
        layout.stride = ((layout.stride / layout.stride_unit() + 1) | 1) * layout.stride_unit();
    } else if (placement != Placement::packed) {
        layout.stride = (layout.line_length() / vector + 1) * vector;
    }
}

Gemm lay_out(const Case& what) {
    Gemm gemm(*what.precision, what.size, what.orders);
    place(gemm.a, what.a);
    place(gemm.b, what.b);
    place(gemm.c, what.c);
    return gemm;
}

/// For 8-bit floats, 128 products stay within 2^11, and so are exact even in brief sums.
int largest_small_integer(const Precision& precision) {
    if (!precision.a.is_8_bit_float()) return 7;
    return precision.b == int4 ? 2 : 4;
}

void fill(HostMatrix& matrix, const Case& what, uint64_t seed) {
    const DataType& type = matrix.layout().type;
    if (type == int4 || (type == int8 && what.values == Values::random)) {
        matrix.fill([seed, reach = random_reach(type, what.precision->c)](int64_t i) {
            return uniform_whole(seed, i, reach);
        });
    } else if (what.values == Values::integers) {
        matrix.fill([seed, largest = largest_small_integer(*what.precision)](int64_t i) {
            return round_to_whole(largest * uniform(seed, i));
        });
    } else {
        matrix.fill([seed](int64_t i) { return 2 * uniform(seed, i); });
    }
}

GuardedBuffer allocate(const Stream& stream, const Layout& layout, Placement placement) {
    return {stream, layout.bytes(), placement == Placement::shifted ? layout.bytes_of(1) : 0,
            layout.type.format.poison()};
}

std::string describe(const char* name, const Layout& layout, const void* data) {
    return concat(", ", name, layout.row_major ? " row-major" : " column-major", " with stride ",
                  layout.stride, " at 16n+", reinterpret_cast<uintptr_t>(data) % 16);
}

}  // namespace

Case case_for(const Instance& instance, Size size) {
    return {.precision = &precision_of(instance),
            .size = size,
            .orders = orders_of(instance),
            .instance = instance.name,
            .split_k = 1,
            .preshuffled = takes_preshuffled_b(instance)};
}

Trial::Trial(const Case& what)
    : values_(what.values),
      gemm_(lay_out(what)),
      host_a_(gemm_.a),
      host_b_(gemm_.b),
      a_(allocate(stream_, gemm_.a, what.a)),
      b_(allocate(stream_, gemm_.b, what.b)),
      c_(allocate(stream_, gemm_.c, what.c)) {
    if (what.inputs) {
        what.inputs(host_a_, host_b_);
    } else {
        fill(host_a_, what, 1);
        fill(host_b_, what, 2);
    }
    a_.write(host_a_.bytes());
    b_.write(host_b_.bytes());
    problem = gemm_.problem(a_.data(), b_.data(), c_.data());
    problem.instance = what.instance;
    problem.split_k = what.split_k;
    problem.schedule = what.schedule;
    if (what.preshuffled) {
        const Weights weights = weights_of(problem);
        const GuardedBuffer& out = preshuffled_b_.emplace(stream_, preshuffled_bytes(weights, descriptor_), 0,
                                                          gemm_.b.type.format.poison());
        check(library().preshuffle(weights, out.data(), out.size(), descriptor_, stream_.get()));
        use_preshuffled(problem, descriptor_, out.data());
    }
}

void Trial::lend_workspace(std::optional<size_t> bytes) {
    const DataType& sum = gemm_.a.type == int8 ? int32 : fp32;
    const GuardedBuffer& workspace =
        workspace_.emplace(stream_, bytes ? *bytes : workspace_bytes(problem), 0, sum.format.poison());
    problem.workspace = workspace.data();
    problem.workspace_bytes = workspace.size();
}

std::vector<double> Trial::reference() const {
    constexpr double most_host_flops = 1e8;
    if (emulated || gemm_.size().flops() < most_host_flops) return host_reference(host_a_, host_b_);
    DeviceReference on_device(stream_, DeviceReference::bytes_for(gemm_.size()));
    on_device.compute(gemm_, a_.data(), b_.data());
    return on_device.download();
}

Sums Trial::sums() const {
    if (!gemm_.a.type.is_8_bit_float()) return Sums::full;
    const char* const name = plan_of(problem).instance;
    const std::optional<Instance> instance = name != nullptr ? find_instance(name) : std::nullopt;
    return instance ? sums_of(*instance) : Sums::full;
}

testing::AssertionResult Trial::verify() const {
    HostMatrix c(gemm_.c);
    c.bytes() = c_.read();
    std::vector<double> expected = reference();
    Tolerance tolerance{0, 0};
    if (values_ == Values::integers || gemm_.a.type == int8) {
        const int64_t n = gemm_.c.columns;
        parallel_for(gemm_.c.rows, n, [&](int64_t row) {
            for (int64_t i = row * n; i < (row + 1) * n; ++i)
                expected[i] = gemm_.c.type.format.round(expected[i]);
        });
    } else {
        tolerance = default_tolerance(host_a_, host_b_, gemm_.c.type, expected, sums());
    }
    if (const Verdict verdict = validate(c, expected, tolerance); !verdict.passed())
        return failure(verdict.message);
    if (!c_.guards_are_intact()) return failure("memory beside C was overwritten");
    if (workspace_ && !workspace_->guards_are_intact())
        return failure("memory beside the workspace was overwritten");
    if (preshuffled_b_ && !preshuffled_b_->guards_are_intact())
        return failure("memory beside the preshuffled B was overwritten");
    if (a_.read() != host_a_.bytes() || b_.read() != host_b_.bytes())
        return failure("A or B was overwritten");
    return testing::AssertionSuccess();
}

testing::AssertionResult Trial::run_and_verify() const {
    const Status status = run();
    return status.ok() ? verify() : failure(succeeds(status).message());
}

testing::AssertionResult Trial::failure(const std::string& message) const {
    auto result = testing::AssertionFailure();
    result << message << "\n  " << gemm_.size().text() << " " << gemm_.a.type.name << " x "
           << gemm_.b.type.name << " to " << gemm_.c.type.name
           << (values_ == Values::integers ? " integers" : " random") << describe("A", gemm_.a, problem.a)
           << describe("B", gemm_.b, problem.b) << describe("C", gemm_.c, problem.c);
    Plan plan;
    if (library().get_plan(problem, plan).ok() && plan.instance != nullptr) {
        result << "\n  " << plan.instance << ", split_k " << plan.split_k << ", "
               << (plan.schedule == TILECAST_SCHEDULE_PERSISTENT ? "persistent" : "grid") << ", workspace "
               << plan.workspace_bytes;
    }
    return result;
}

testing::AssertionResult is_correct(const Case& what) {
    Trial trial(what);
    trial.lend_workspace();
    return trial.run_and_verify();
}

testing::AssertionResult succeeds(Status status) {
    if (status.ok()) return testing::AssertionSuccess();
    return testing::AssertionFailure() << tilecast_status_name(status.code) << ": " << status.message;
}

}  // namespace tilecast::support
