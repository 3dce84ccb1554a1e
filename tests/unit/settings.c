#include "server/base/settings.h"
#include "protocol/base/memory.h"
#include "protocol/job/backend.h"
#include "tests/support/checks.h"
#include "tests/support/process.h"

#include <stdlib.h>

static settings chosen;

/* The reason for a refusal, or "". */
static const char *read_flags(const char *const *words)
{
    int count = 0;
    while (words[count] != NULL) {
        count++;
    }
    failure why = {0};
    settings_free(&chosen);
    return settings_read(&chosen, count, (char **)words, &why) ? "" : text_of("%s", why.detail);
}

static const char *config_of(const char *text)
{
    return write_scratch("config.json", blob_of(json_text_of("%s", text)));
}

Test(settings, a_flag_wins_over_the_file_and_the_file_over_the_default)
{
    const char *const path =
        config_of("{'streams':2,'max_timeout':1.5,'devices':[0,3],'backend':'CPU','keep_days':null}");
    assert_text(read_flags(WORDS("gpusimd", "--streams=5", "--config", path)), "");
    cr_assert(chosen.streams == 5 && chosen.max_timeout == 1.5 && chosen.devices == 9);
    cr_assert(chosen.backend == BACKEND_CPU && chosen.keep_days == 0 && chosen.max_spec == 16 << 20);
}

Test(settings, sizes_take_suffixes)
{
    static const char *const SIZES[] = {"1610612736", "1536M", "1.5g", "1.5 GiB", "1.5GB"};
    for (size_t i = 0; i < COUNT_OF(SIZES); i++) {
        assert_text(read_flags(WORDS("gpusimd", "--gpu-memory", SIZES[i])), "");
        assert_count(chosen.gpu_memory, 1610612736);
    }
}

Test(settings, the_state_directory_follows_the_environment)
{
    unsetenv("STATE_DIRECTORY");
    setenv("XDG_STATE_HOME", "/xdg", true);
    read_flags(WORDS("gpusimd"));
    assert_text(chosen.state_dir, "/xdg/gpusimd");
    setenv("STATE_DIRECTORY", "/var/lib/gpusimd", true);
    read_flags(WORDS("gpusimd"));
    assert_text(chosen.state_dir, "/var/lib/gpusimd");
}

Test(settings, a_mistake_is_named)
{
    assert_contains(read_flags(WORDS("gpusimd", "--max-timeot", "5")), "\"max_timeout\"");
    assert_contains(read_flags(WORDS("gpusimd", "--streams")), "needs a value");
    assert_contains(read_flags(WORDS("gpusimd", "--streams", "0")), "from 1 to 32");
    assert_contains(read_flags(WORDS("gpusimd", "--disk-quota", "5X")), "such as 512M");
    assert_contains(read_flags(WORDS("gpusimd", "--devices", "0,x")), "such as 0,1");
    assert_contains(read_flags(WORDS("gpusimd", "--config", config_of("{\n'streams':2,}"))), "line 2");
    assert_contains(read_flags(WORDS("gpusimd", "--config", config_of("{'stream':2}"))),
                    "config.json: there is no setting");
}

Test(settings, a_flag_takes_hyphens_or_underscores_and_its_value_in_either_form)
{
    assert_text(
        read_flags(WORDS("gpusimd", "--max-timeout", "5", "--keep_days=2", "--slurm-options", "--qos=a")),
        "");
    cr_assert(chosen.max_timeout == 5 && chosen.keep_days == 2);
    assert_text(chosen.slurm_options, "--qos=a");
    assert_text(read_flags(WORDS("gpusimd", "--streams", "0", "-h", "--nonsense")), "");
    cr_assert(chosen.wants_help);
}

Test(settings, an_abbreviated_flag_or_a_stray_word_is_refused)
{
    static const char *const ABBREVIATED[] = {"--stream=2", "--stream", "--max",    "--conf=x",
                                              "--hel",      "--vers",   "--help=1", "--"};
    for (size_t i = 0; i < COUNT_OF(ABBREVIATED); i++) {
        assert_contains(read_flags(WORDS("gpusimd", ABBREVIATED[i])), "there is no setting");
    }
    static const char *const STRAY[] = {"start", "-", "-s", "-hx", "-streams"};
    for (size_t i = 0; i < COUNT_OF(STRAY); i++) {
        assert_text(read_flags(WORDS("gpusimd", "--streams", "2", STRAY[i], "--help")),
                    text_of("\"%s\" is not a flag", STRAY[i]));
    }
}
