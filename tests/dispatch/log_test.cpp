// TILECAST_LOG.
#include <sys/wait.h>

#include <thread>

#include "fresh_process.hpp"
#include "selection.hpp"

namespace tilecast::bench {
namespace {

using support::expect_in_fresh_process;

const std::string header = "m,n,k,dtype,layout,scales,preshuffled,batch,grouped,gated,functor\n";

TEST(Log, HoldsEachProblemThatRanOnce) {
    expect_in_fresh_process([] {
        const ScratchFile log;
        setenv("TILECAST_LOG", log.path(), 1);
        Problem plain = problem_of(16, 256, 512), strided = plain, gated = plain, scaled = plain,
                refused = plain;
        strided.a_stride = 1024;
        gated.activation = TILECAST_ACTIVATION_SWIGLU;
        gated.b_order = TILECAST_ROW_MAJOR;
        scaled.a_dtype = scaled.b_dtype = TILECAST_E4M3;
        scaled.b_scales = {&header, TILECAST_SCALING_BLOCKS, 0, 0, 0, 0};
        scaled.batch_count = 3;
        scaled.c_batch_stride = 16 * 256;
        refused.c_dtype = TILECAST_FP32;
        planned(problem_of(1, 2, 3));
        planned(plain);
        for (const Problem& problem : {plain, strided, gated, scaled, refused, plain})
            static_cast<void>(run(problem));
        return testing::AssertionResult(log.text() == header +
                                                          "16,256,512,bf16,rcr,none,0,1,0,0,\n"
                                                          "16,256,512,bf16,rrr,none,0,1,0,1,\n"
                                                          "16,256,512,e4m3_e4m3_bf16,rcr,block,0,3,0,0,\n")
               << log.text();
    });
}

TEST(Log, ALaterRunAddsOnlyWhatIsNewOnALineOfItsOwn) {
    expect_in_fresh_process([] {
        const std::string earlier = header + "1,64,64,bf16,rcr,none,0,1,0,0,\r\n3,64";
        const ScratchFile log(earlier);
        setenv("TILECAST_LOG", log.path(), 1);
        for (const int m : {1, 2}) static_cast<void>(run(problem_of(m, 64, 64)));
        return testing::AssertionResult(log.text() == earlier + "\n2,64,64,bf16,rcr,none,0,1,0,0,\n")
               << log.text();
    });
}

TEST(Log, AListWithOtherColumnsGetsOurHeaderFirst) {
    expect_in_fresh_process([] {
        const std::string earlier = "K;N;M\n64;64;7";
        const ScratchFile log(earlier);
        setenv("TILECAST_LOG", log.path(), 1);
        for (const int m : {1, 2}) static_cast<void>(run(problem_of(m, 64, 64)));
        const std::string rows = "1,64,64,bf16,rcr,none,0,1,0,0,\n2,64,64,bf16,rcr,none,0,1,0,0,\n";
        return testing::AssertionResult(log.text() == earlier + '\n' + header + rows) << log.text();
    });
}

TEST(Log, AFileThatIsNoListOfShapesStaysAsItIsAndIsNamed) {
    expect_in_fresh_process([] {
        const ScratchFile file;
        setenv("TILECAST_LOG", file.path(), 1);
        int m = 0;
        for (const char* text :
             {"tilecast-tuning 1\ntarget,compute_units,n,k,m,instance,us\n",
              "# m,n,k\nversion: 1\ninstances:\n", R"({"block_tile": {"m" : 64, "n" : 64, "k" : 64}})",
              "group,m,n,k,dtype,layout,instance,us\n", "import torch\nm, n, k = 1, 2, 3\n", "\177ELF"}) {
            std::ofstream(file.path()) << text;
            char warning[512] = "";
            hopper().get_tuning_warnings(warning, sizeof(warning));
            if (!run(problem_of(++m, 64, 64)).ok() || file.text() != text ||
                !std::string_view(warning).starts_with(std::string("TILECAST_LOG names ") + file.path()))
                return testing::AssertionFailure() << file.text() << warning;
        }
        return testing::AssertionSuccess();
    });
}

TEST(Log, AListTakesRowsHoweverItWasSaved) {
    expect_in_fresh_process([] {
        const ScratchFile file;
        setenv("TILECAST_LOG", file.path(), 1);
        int m = 0;
        for (const std::string& text : {std::string("\xef\xbb\xbf\"M\";\"N\";\"K\"\r\n"),
                                        std::string("# ours\n\nname\tm\tn\tk\n"), "A title\n" + header}) {
            std::ofstream(file.path()) << text;
            static_cast<void>(run(problem_of(++m, 64, 64)));
            if (!file.text().starts_with(text) ||
                !file.text().ends_with(std::to_string(m) + ",64,64,bf16,rcr,none,0,1,0,0,\n"))
                return testing::AssertionFailure() << file.text();
        }
        return testing::AssertionSuccess();
    });
}

TEST(Log, ThreadsLibrariesAndProcessesShareOneFile) {
    expect_in_fresh_process([] {
        constexpr int processes = 3, problems = 100;
        const ScratchFile log;
        setenv("TILECAST_LOG", log.path(), 1);
        const auto run_all = [](const Library& library) {
            for (int m = 1; m <= problems; ++m) static_cast<void>(run(problem_of(m, 64, 64), library));
        };
        for (int process = 0; process < processes; ++process) {
            if (fork() != 0) continue;
            std::thread other(run_all, Library(sweep_gemms_library()));
            run_all(hopper());
            other.join();
            std::_Exit(0);
        }
        for (int process = 0; process < processes; ++process) wait(nullptr);
        std::string expected = header;
        for (int m = 1; m <= problems; ++m) expected += std::to_string(m) + ",64,64,bf16,rcr,none,0,1,0,0,\n";
        return testing::AssertionResult(log.text() == expected) << log.text();
    });
}

TEST(Log, AFileThatCannotBeWrittenFailsNoCall) {
    for (const char* name : {"", "tilecast-no-such-folder/log.csv"}) {
        expect_in_fresh_process([&] {
            setenv("TILECAST_LOG", (testing::TempDir() + name).c_str(), 1);
            return testing::AssertionResult(run(problem_of(1, 64, 64)).ok() &&
                                            run(problem_of(2, 64, 64)).ok());
        });
    }
}

}  // namespace
}  // namespace tilecast::bench
