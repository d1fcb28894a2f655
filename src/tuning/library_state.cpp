#include "tuning/library_state.hpp"

#include <sys/stat.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>

#include "common/message.hpp"
#include "common/registry.hpp"
#include "tuning/log.hpp"

namespace tilecast::TILECAST_BACKEND {
namespace {

/// About two million rows.
constexpr size_t largest_table_mib = 256;

// Each of these returns what is wrong, or nothing.

std::string read_text(const Catalog& catalog, std::string_view text, std::string_view file, Tuning& tuning) {
    if (text.size() > largest_table_mib << 20)
        return std::string(file) + ": a table has at most " + std::to_string(largest_table_mib) + " MiB";
    const ParsedTuning parsed = parse_tuning(text, file);
    if (!parsed.error.empty()) return parsed.error;
    tuning = Tuning(catalog, parsed.rows, file);
    for (const std::string& warning : parsed.warnings) tuning.warn(warning);
    return {};
}

std::string read_file(const Catalog& catalog, const char* path, Tuning& tuning) {
    const auto failure = [&](const std::string& cause = std::generic_category().message(errno)) {
        return std::string("cannot read the tuning table ") + path + ": " + cause;
    };
    // Opening a pipe would wait for its writer, in the middle of a program's first product.
    if (struct stat status = {}; stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return failure("it is not a plain file");
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path, "rbe"), std::fclose);
    if (!file) return failure();
    std::string text;
    char chunk[4096];
    while (std::feof(file.get()) == 0 && text.size() <= largest_table_mib << 20) {
        const size_t bytes = std::fread(chunk, 1, sizeof(chunk), file.get());
        if (std::ferror(file.get()) != 0) return failure();
        text.append(chunk, bytes);
    }
    return read_text(catalog, text, path, tuning);
}

template <class Read>
tilecast_status replace_tuning(const tilecast_library& library, const Read& read) {
    LibraryState* state = nullptr;
    TILECAST_TRY(state_of(library, state));
    return with_host_memory([&] {
        Tuning tuning;
        if (const std::string error = read(state->catalog, tuning); !error.empty())
            return fail(TILECAST_BAD_TUNING, "%s", error.c_str());
        state->tuning.replace(std::move(tuning));
        return TILECAST_SUCCESS;
    });
}

/// The table that TILECAST_TUNING names, or else the one compiled in. A refusal becomes a warning.
Tuning first_tuning(const Catalog& catalog) {
    Tuning tuning;
    std::string refusal;
    if (const char* const path = std::getenv("TILECAST_TUNING"); path != nullptr && path[0] != '\0') {
        refusal = read_file(catalog, path, tuning);
        if (refusal.empty()) return tuning;
    }
    if (const char* const text = catalog.library().tuning; text != nullptr) {
        if (const std::string error = read_text(catalog, text, "<compiled in>", tuning); !error.empty())
            tuning.warn(error);
    }
    if (!refusal.empty()) tuning.warn(refusal + "; the table that TILECAST_TUNING names is not used");
    return tuning;
}

constinit Registry<const tilecast_library*, LibraryState> states;

}  // namespace

tilecast_status state_of(const tilecast_library& library, LibraryState*& state) {
    return states.get(&library, state, [&](std::unique_ptr<LibraryState>& made) {
        made = std::make_unique<LibraryState>(library);
        made->tuning.replace(first_tuning(made->catalog));
        return TILECAST_SUCCESS;
    });
}

tilecast_status load_tuning(const tilecast_library& library, const char* path) {
    return replace_tuning(library, [&](const Catalog& catalog, Tuning& tuning) {
        return path == nullptr ? std::string() : read_file(catalog, path, tuning);
    });
}

tilecast_status set_tuning(const tilecast_library& library, const char* text, size_t bytes) {
    if (text == nullptr) return fail(TILECAST_NULL_POINTER, "text is NULL");
    return replace_tuning(library, [&](const Catalog& catalog, Tuning& tuning) {
        return read_text(catalog, {text, bytes}, "<text>", tuning);
    });
}

size_t get_tuning_warnings(const tilecast_library& library, char* out, size_t capacity) {
    const auto write = [&](std::string_view text) {
        if (out != nullptr && capacity > 0) out[text.copy(out, capacity - 1)] = '\0';
        return text.size();
    };
    LibraryState* state = nullptr;
    if (state_of(library, state) != TILECAST_SUCCESS) return write(last_message());
    std::string warnings;
    const tilecast_status status = with_host_memory([&] {
        warnings = state->tuning.read()->warnings() + log_warning();
        return TILECAST_SUCCESS;
    });
    return write(status == TILECAST_SUCCESS ? warnings.c_str() : last_message());
}

}  // namespace tilecast::TILECAST_BACKEND
