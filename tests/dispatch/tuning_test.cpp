// Reading tuning tables, and which of their rows decide.
#include <tilecast/table.hpp>

#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <list>
#include <thread>

#include "selection.hpp"

namespace tilecast::bench {
namespace {

using testing::HasSubstr;

const std::string headings =
    "tilecast-tuning 1\ntarget,compute_units,measured_on,dtype,layout,scales,preshuffled,batch,grouped,gated,"
    "functor,n,k,m,instance,split_k,schedule,us\n";

std::string replaced(std::string text, const std::string& old, const std::string& by) {
    for (size_t at = text.find(old); at != std::string::npos; at = text.find(old, at + by.size()))
        text.replace(at, old.size(), by);
    return text;
}

std::string warnings(const Library& library = hopper()) {
    std::string text(library.get_tuning_warnings(nullptr, 0), '\0');
    library.get_tuning_warnings(text.data(), text.size() + 1);
    return text;
}

/// The same instances in a library that has made no choice yet.
Library fresh_library(const char* backend_name, const char* compiled_in = nullptr) {
    static std::list<std::pair<Backend, tilecast_library>> made;
    auto& [backend, library] = made.emplace_back(*hopper().handle()->backend, *hopper().handle());
    backend.name = backend_name;
    library.backend = &backend;
    library.tuning = compiled_in;
    return Library(&library);
}

class Tuning : public testing::Test {
protected:
    void TearDown() override {
        EXPECT_TRUE(hopper().load_tuning(nullptr).ok());
        set_dry_gpu(DryGpu::with_132_units);
        unsetenv("TILECAST_TUNING");
    }

    static Problem with_m(int64_t m) { return problem_of(m, 2048, 7168); }

    static std::string row(const std::string& launch, int m = 48, int units = 132,
                           const std::string& us = "10") {
        return "sm_90a," + std::to_string(units) + ",gpu,bf16,rcr,none,0,1,0,0,,2048,7168," +
               std::to_string(m) + ',' + launch + ',' + us + '\n';
    }

    static Status set(const std::string& text) { return hopper().set_tuning(text.data(), text.size()); }

    static void use(const std::string& rows) {
        const Status status = set(headings + rows);
        ASSERT_TRUE(status.ok()) << status.message;
    }

    const Problem problem = with_m(48);
    const std::string model = planned(problem);
    const std::string second = launch_of(explain(problem).candidates[1]);
    const std::string slow = "sm_90a_bf16_fallback,1,grid";
};

TEST_F(Tuning, ARowBeatsTheModelAndACachedChoice) {
    use(row(slow, 48, 132, "12.5"));
    ASSERT_TRUE(run(problem).ok());
    EXPECT_STREQ(last_launched(), "sm_90a_bf16_fallback");
    EXPECT_EQ(planned(problem), slow);
    const Explained explained = explain(problem);
    EXPECT_EQ(std::tuple(explained.basis, explained.row_line, explained.row_m, explained.row_us),
              std::tuple(TILECAST_BASIS_ROW, 3, 48, 12.5));
    EXPECT_EQ(warnings(), "");
    ASSERT_TRUE(hopper().load_tuning(nullptr).ok());
    EXPECT_EQ(planned(problem), model);
}

TEST_F(Tuning, TheRowsForThisCountOfComputeUnitsWin) {
    use(row(second, 48, 114, "1") + row(slow));
    EXPECT_EQ(planned(problem), slow);
    set_dry_gpu(DryGpu::with_114_units);
    EXPECT_EQ(planned(problem), second);
}

TEST_F(Tuning, WithRowsOnlyForAnotherCountTheModelChoosesAndSaysSo) {
    use(row(slow, 48, 114));
    EXPECT_EQ(planned(problem), model);
    EXPECT_EQ(explain(problem).basis, TILECAST_BASIS_OTHER_UNITS);
    EXPECT_THAT(explain(problem).reason, HasSubstr("line 3 is for 114 compute units, not 132"));
}

TEST_F(Tuning, AnInstanceThatIsNotBuiltGivesAWarningAndTheModelsChoice) {
    use(row("sm_90a_gone,1,grid") + row("sm_90a_gone,1,grid", 512));
    EXPECT_EQ(planned(problem), model);
    EXPECT_EQ(explain(problem).basis, TILECAST_BASIS_NOT_BUILT);
    EXPECT_EQ(warnings(),
              "<text>:3: library default_gemms has no instance sm_90a_gone, so its rows are passed over\n");
    char start[4] = "???";
    EXPECT_EQ(hopper().get_tuning_warnings(start, 3), warnings().size());
    EXPECT_STREQ(start, "<t");
}

TEST_F(Tuning, TheFastestRowThatServesWins) {
    use(row(model, 48, 132, "9.5") + row("sm_90a_gone,1,grid", 48, 132, "2") + row(second, 48, 132, "9.25"));
    EXPECT_EQ(planned(problem), second);
}

TEST_F(Tuning, ARowServesNearbyMUnlessItLooksFarSlower) {
    use(row(second, 50));
    EXPECT_EQ(planned(problem), second);
    EXPECT_EQ(explain(problem).row_m, 50);
    EXPECT_EQ(explain(with_m(52)).basis, TILECAST_BASIS_ROW);
    for (const int far : {24, 101}) EXPECT_EQ(explain(with_m(far)).basis, TILECAST_BASIS_MODEL);
    use(row(slow, 50));
    EXPECT_EQ(planned(problem), model);
    EXPECT_EQ(explain(problem).basis, TILECAST_BASIS_PASSED_OVER);
}

TEST_F(Tuning, ARowIsForOneKindOfProblem) {
    const std::pair<const char*, const char*> others[] = {{"sm_90a,", "gfx942,"},
                                                          {",bf16,", ",fp16,"},
                                                          {",bf16,", ",bf16_bf16_fp32,"},
                                                          {"rcr", "rrr"},
                                                          {"none", "block"},
                                                          {",0,1,0,0,", ",1,1,0,0,"},
                                                          {",0,1,0,0,", ",0,2,0,0,"},
                                                          {",0,1,0,0,", ",0,1,1,0,"},
                                                          {",0,1,0,0,", ",0,1,0,1,"},
                                                          {",,", ",my::Clamp,"},
                                                          {"2048", "2056"},
                                                          {"7168", "7176"}};
    for (const auto& [ours, theirs] : others) {
        use(replaced(row(slow), ours, theirs));
        EXPECT_EQ(planned(problem), model) << theirs;
    }
}

TEST_F(Tuning, ARowForFp32IsForACInFp32) {
    Problem wide = problem;
    wide.a_dtype = wide.b_dtype = wide.c_dtype = TILECAST_FP32;
    use(replaced(row("sm_90a_fp32_fallback,1,grid"), ",bf16,", ",fp32,"));
    EXPECT_EQ(explain(wide).basis, TILECAST_BASIS_ROW);
}

TEST_F(Tuning, ARowThatCannotServeTheCallIsPassedOver) {
    const std::string split = "sm_90a_bf16_fallback,5,grid";
    Problem lean = problem, invariant = problem, unsplit = problem, persistent = problem;
    lean.workspace_bytes = 0;
    invariant.batch_invariant = 1;
    unsplit.split_k = 1;
    persistent.schedule = TILECAST_SCHEDULE_PERSISTENT;
    for (const Problem& call : {lean, invariant, unsplit, persistent}) {
        use("");
        const std::string untuned = planned(call);
        use(row(split));
        EXPECT_EQ(planned(problem), split);
        EXPECT_EQ(planned(call), untuned);
    }
    use(row("sm_90a_fp16_fallback,1,grid"));
    EXPECT_EQ(planned(problem), model);
}

TEST_F(Tuning, AColumnMajorCTakesTheRowOfItsTranspose) {
    Problem turned = problem_of(2048, 48, 7168);
    turned.c_order = TILECAST_COLUMN_MAJOR;
    use(row(second));
    EXPECT_EQ(planned(turned), second);
    EXPECT_THAT(explain(turned).reason, HasSubstr("transposed"));
}

TEST_F(Tuning, TheEmulatorsRowsNeverApplyToAGpu) {
    const std::string table = headings + replaced(row(slow), "gpu", "emulator");
    const Library gpu = fresh_library("cuda", table.c_str());
    EXPECT_EQ(planned(problem, gpu), model);
    EXPECT_THAT(warnings(gpu), HasSubstr(":3: rows measured on the emulator"));
    EXPECT_EQ(planned(problem, fresh_library("emulator", table.c_str())), slow);
}

TEST_F(Tuning, ATableForOtherTargetsAloneGivesAWarning) {
    const std::string foreign = replaced(row(slow), "sm_90a", "gfx000");
    use(foreign);
    EXPECT_THAT(warnings(), HasSubstr(":3: the table is for gfx000"));
    use(foreign + row(slow));
    EXPECT_EQ(warnings(), "");
}

TEST_F(Tuning, AnEditorsHabitsChangeNothing) {
    const std::string clean = headings + row(slow);
    for (const std::string& text :
         {replaced(clean, "\n", "\r\n"), "\xef\xbb\xbf" + clean, replaced(clean, ",", " ,\t"),
          replaced(clean, "\n", ",,\r\n") + ",,,\r\n",
          "# \xff, first\n" + replaced(clean, "\n", "\n\n  # note\n") + "# unended"}) {
        use("");
        ASSERT_TRUE(set(text).ok()) << text;
        EXPECT_EQ(planned(problem), slow);
    }
}

TEST_F(Tuning, ADamagedTableIsRefusedWholeWithItsLine) {
    const std::string start = headings + row(second), good = row(slow);
    const std::pair<std::string, const char*> damages[] = {
        {"", ":1: the table is empty"},
        {"m,n,k\n", ":1: expected \"tilecast-tuning 1\""},
        {"tilecast-tuning 2\n", ":1: the table has version \"2\""},
        {"tilecast-tuning 1\n", ":2: the table has no header"},
        {replaced(start, "n,k,m", "m,n,k"), ":2: n is \"m\""},
        {start + "<<<<<<< HEAD\n", ":4: expected 18 fields, found 1"},
        {start + replaced(good, "\n", ",5\n"), ":4: expected 18 fields, found 19"},
        {replaced(start, ",", ";"), ":2: expected 18 fields, found 1; save the table with commas"},
        {start + replaced(good, "0\n", ""), ":4: the last line has no line break"},
        {start + replaced(good, "132", "0"), ":4: compute_units is \"0\""},
        {start + replaced(good, "2048", "-1"), ":4: n is \"-1\""},
        {start + replaced(good, "2048", "99999999999999999999"), ":4: n is"},
        {start + replaced(good, "7168", "2147483647"), ":4: k is"},
        {start + replaced(good, ",bf16,", ",fp8,"), ":4: dtype is \"fp8\""},
        {start + replaced(good, ",bf16,", ",bf16_fp16_x,"), ":4: dtype is"},
        {start + replaced(good, "rcr", "rc"), ":4: layout is"},
        {start + replaced(good, "fallback", std::string("\0\x1b", 2)), ":4: instance is \"sm_90a_bf16_??\""},
        {start + replaced(good, "grid", "auto"), ":4: schedule is \"auto\"; expected one of grid persistent"},
        {start + row(slow, 48, 132, "nan"), ":4: us is"},
        {start + row(slow, 48, 132, "0.0"), ":4: us is"},
        {start + row(slow, 48, 132, "1."), ":4: us is"}};
    use(good);
    for (const auto& [text, message] : damages) {
        const Status status = set(text);
        EXPECT_EQ(status.code, TILECAST_BAD_TUNING) << text;
        EXPECT_THAT(status.message, HasSubstr(message));
        EXPECT_EQ(planned(problem), slow);
    }
}

TEST_F(Tuning, AFileIsLoadedOrNamedInTheRefusal) {
    const ScratchFile good(headings + row(slow)), damaged(headings + "x\n"), absent;
    EXPECT_TRUE(hopper().load_tuning(good.path()).ok());
    EXPECT_THAT(hopper().load_tuning(damaged.path()).message,
                HasSubstr(damaged.path() + std::string(":3: ")));
    EXPECT_THAT(hopper().load_tuning(absent.path()).message, HasSubstr("No such file"));
    EXPECT_EQ(hopper().load_tuning(testing::TempDir().c_str()).code, TILECAST_BAD_TUNING);
    EXPECT_EQ(hopper().set_tuning(nullptr, 0).code, TILECAST_NULL_POINTER);
    EXPECT_EQ(planned(problem), slow);
}

TEST_F(Tuning, APipeIsRefusedWithoutAWaitForItsWriter) {
    const ScratchFile pipe;
    ASSERT_EQ(mkfifo(pipe.path(), 0600), 0);
    EXPECT_THAT(hopper().load_tuning(pipe.path()).message, HasSubstr("not a plain file"));
    setenv("TILECAST_TUNING", pipe.path(), 1);
    const Library library = fresh_library("cuda");
    EXPECT_EQ(planned(problem, library), model);
    EXPECT_THAT(warnings(library), HasSubstr("not a plain file"));
}

TEST_F(Tuning, ARowThatASpreadsheetSpoiltIsNamedAndNoCommentIs) {
    const std::string rest = row(second).substr(std::string_view("sm_90a").size());
    for (const std::string cell : {"#REF!", "#N/A", "#1 layer", "####"}) {
        use(row(slow) + (cell + rest));
        EXPECT_EQ(warnings(), "<text>:4: this row is skipped, since its target is \"" + cell + "\"\n");
        EXPECT_EQ(planned(problem), slow);
    }
    use("#" + row(second) + "## " + row(second) + "#held: " + row(second) + "#1 is a note, and no row\n");
    EXPECT_EQ(warnings(), "");
}

TEST_F(Tuning, TheEnvironmentsTableReplacesTheOneCompiledInUnlessItIsDamaged) {
    const std::string compiled_in = headings + row(slow);
    const ScratchFile good(headings + row(second)), damaged(headings + row(second) + "x\n");
    setenv("TILECAST_TUNING", good.path(), 1);
    EXPECT_EQ(planned(problem, fresh_library("cuda", compiled_in.c_str())), second);
    setenv("TILECAST_TUNING", damaged.path(), 1);
    EXPECT_EQ(planned(problem, fresh_library("cuda")), model);
    const Library library = fresh_library("cuda", compiled_in.c_str());
    EXPECT_EQ(planned(problem, library), slow);
    EXPECT_THAT(warnings(library), HasSubstr(damaged.path() + std::string(":4: ")));
}

TEST_F(Tuning, TablesChangeWhileOtherThreadsChoose) {
    std::atomic<bool> done = false;
    std::vector<std::thread> callers(3);
    for (std::thread& caller : callers) {
        caller = std::thread([&] {
            for (int call = 0; call < 20'000 && !done; ++call)
                EXPECT_THAT(planned(problem), testing::AnyOf(model, second, slow));
        });
    }
    for (int change = 0; change < 500; ++change) {
        const std::string& launch = change % 2 == 0 ? second : slow;
        use(row(launch));
        EXPECT_EQ(planned(problem), launch);
    }
    done = true;
    for (std::thread& caller : callers) caller.join();
}

}  // namespace
}  // namespace tilecast::bench
