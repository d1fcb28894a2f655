#include "tuning/log.hpp"

#include <tilecast/core/shape.hpp>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <thread>
#include <unordered_set>

#include "common/cache.hpp"
#include "common/message.hpp"

namespace tilecast::TILECAST_BACKEND {
namespace {

constexpr std::string_view log_header = "m,n,k,dtype,layout,scales,preshuffled,batch,grouped,gated,functor";

struct LoggedProblem {
    ProblemKey key;
    int64_t m;
};

std::string line_of(const LoggedProblem& problem) {
    const ProblemKey& key = problem.key;
    const auto number = [](int64_t value) { return std::to_string(value) + ','; };
    return number(problem.m) + number(key.n) + number(key.k) + dtypes_word(key) + ',' + key.layout.data() +
           ',' + scale_kinds[key.scales] + ',' + number(key.preshuffled ? 1 : 0) + number(key.batches) +
           number(key.grouped ? 1 : 0) + number(key.gated ? 1 : 0) +
           (key.functor != nullptr ? key.functor : "");
}

/// Whether a line is the header of a list of shapes. With a column of times, it is that of results.
bool is_list_header(std::string line) {
    if (line.find_first_of(":{") != std::string::npos) return false;  // a config
    for (char& c : line) {
        if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
        if (c < '0' || c > 'z' || c == ';') c = ',';  // separators, quotes, blanks and a byte order mark
    }
    line = ',' + line + ',';
    const auto has = [&](const char* column) { return line.find(column) != std::string::npos; };
    return has(",m,") && has(",n,") && has(",k,") && !has(",us,");
}

/// Whether a file that starts so is a log, another list of shapes, or has nothing that our rows could spoil.
bool takes_rows(std::string_view start) {
    if (start.find('\n' + std::string(log_header)) != std::string_view::npos) return true;
    while (!start.empty()) {
        const std::string_view line = start.substr(0, start.find('\n'));
        start.remove_prefix(std::min(line.size() + 1, start.size()));
        const size_t first = line.find_first_not_of(" \t\r\xef\xbb\xbf");
        if (first != std::string_view::npos && line[first] != '#') return is_list_header(std::string(line));
    }
    return true;
}

/// As /dev/stderr is, where the shell has sent that to a file.
bool is_own_output(const struct stat& file) {
    return std::ranges::any_of(std::array{STDOUT_FILENO, STDERR_FILENO}, [&](int descriptor) {
        struct stat output = {};
        return fstat(descriptor, &output) == 0 && output.st_dev == file.st_dev &&
               output.st_ino == file.st_ino;
    });
}

/// Whether the path names a file that our rows would ruin, such as a tuning table or a config.
bool holds_something_else(const char* path) {
    struct stat file = {};
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode) || is_own_output(file)) return false;
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream(std::fopen(path, "rbe"), std::fclose);
    if (!stream) return false;
    constexpr size_t telling_bytes = 64 << 10;
    std::string start(telling_bytes, '\0');
    start.resize(std::fread(start.data(), 1, start.size(), stream.get()));
    return !takes_rows(start);
}

/// Opened anew for each line, so that a forked process shares no lock with its parent.
class LockedFile {
public:
    explicit LockedFile(const std::string& path)
        : descriptor_(
              open(path.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0666)) {
        // Better a line twice than a server that waits for a stopped process, or no log without locks.
        constexpr int most_milliseconds = 1000;
        for (int waited = 0; is_open() && waited < most_milliseconds; ++waited) {
            if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) break;
            std::this_thread::sleep_for(std::chrono::milliseconds(1));
        }
    }
    LockedFile(const LockedFile&) = delete;
    LockedFile& operator=(const LockedFile&) = delete;
    ~LockedFile() {
        if (!is_open()) return;
        flock(descriptor_, LOCK_UN);
        close(descriptor_);
    }

    bool is_open() const { return descriptor_ >= 0; }

    /// Negative for a pipe or a terminal.
    off_t size() const {
        struct stat status = {};
        return fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : -1;
    }

    std::string read(off_t start, off_t end) const {
        std::string text(end - start, '\0');
        text.resize(larger<ssize_t>(0, pread(descriptor_, text.data(), text.size(), start)));
        return text;
    }

    bool append(std::string_view text) const { return write(descriptor_, text.data(), text.size()) > 0; }

private:
    int descriptor_;
};

class Log {
public:
    explicit Log(const char* path) : path_(path) {
        // The program may change its folder later.
        char folder[4096];
        if (path[0] != '/' && getcwd(folder, sizeof(folder)) != nullptr) path_ = folder + ('/' + path_);
    }

    void add(const LoggedProblem& problem) {
        if (bool known = false; recent_.find(problem, known)) return;
        with_host_memory([&] {
            const std::scoped_lock lock(mutex_);
            add_line(line_of(problem));
            return TILECAST_SUCCESS;
        });
        recent_.keep(problem, true);
    }

private:
    void add_line(const std::string& line) {
        if (lines_.contains(line) || holds_something_else(path_.c_str())) return;
        const LockedFile file(path_);
        const off_t size = file.size();
        const bool ends_in_line_break = size < 0 || learn_lines(file, size);
        if (!lines_.insert(line).second || !file.is_open()) return;
        std::string text = ends_in_line_break ? "" : "\n";
        // Under the header of someone's own list, our rows would be misread.
        if (!has_header_) (text += log_header) += '\n';
        has_header_ |= file.append(text + line + '\n');
    }

    /// Those that other libraries and processes have added. Returns whether the last is whole.
    bool learn_lines(const LockedFile& file, off_t size) {
        if (size < learnt_) learnt_ = 0;
        if (learnt_ == 0) has_header_ = false;
        const std::string text = file.read(learnt_, size);
        std::string_view rest = text;
        for (size_t end = rest.find('\n'); end != std::string_view::npos; end = rest.find('\n')) {
            const std::string_view line = rest.substr(0, end > 0 && rest[end - 1] == '\r' ? end - 1 : end);
            has_header_ |= line.ends_with(log_header);
            lines_.emplace(line);
            rest.remove_prefix(end + 1);
        }
        learnt_ += static_cast<off_t>(text.size() - rest.size());
        return rest.empty();
    }

    std::string path_;
    Cache<LoggedProblem, bool, 2048, hash_of_bytes<LoggedProblem>> recent_;  ///< spares most calls the lock
    std::mutex mutex_;
    std::unordered_set<std::string> lines_;
    off_t learnt_ = 0;  ///< bytes of the file
    bool has_header_ = false;
};

/// Never freed, since the destructor of a user's static may still run a product.
Log* open_log() {
    const char* const path = std::getenv("TILECAST_LOG");
    Log* log = nullptr;
    with_host_memory([&] {
        if (path != nullptr && path[0] != '\0') log = new Log(path);
        return TILECAST_SUCCESS;
    });
    return log;
}

}  // namespace

void log_problem(const ProblemKey& key, int m) {
    static Log* const log = open_log();
    if (log != nullptr) log->add({key, m});
}

std::string log_warning() {
    const char* const path = std::getenv("TILECAST_LOG");
    if (path == nullptr || !holds_something_else(path)) return {};
    return std::string("TILECAST_LOG names ") + path + ", which is no list of shapes, so nothing is logged\n";
}

}  // namespace tilecast::TILECAST_BACKEND
