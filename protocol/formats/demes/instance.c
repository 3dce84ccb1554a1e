#include "protocol/formats/demes/instance.h"

#include "protocol/base/memory.h"
#include "protocol/base/number.h"

#include <stdio.h>

double demes_evaluate(const demes_instance *instance, demes_number number, double if_absent)
{
    if (number.form == DEMES_ABSENT) {
        return if_absent;
    }
    return number.form == DEMES_FORMULA ? instance->values[number.formula] : number.literal;
}

demes_share *demes_evaluate_shares(const demes_instance *instance, const share_template *shares, int count)
{
    demes_share *const evaluated = must_allocate((size_t)count * sizeof *evaluated);
    for (int i = 0; i < count; i++) {
        evaluated[i] = (demes_share){shares[i].deme, demes_evaluate(instance, shares[i].proportion, 1)};
    }
    return evaluated;
}

double demes_sum_of_shares(const demes_share *shares, int count)
{
    double sum = 0;
    for (int i = 0; i < count; i++) {
        sum += shares[i].proportion;
    }
    return sum;
}

phrase demes_phrase_of_number(double number)
{
    if (isnan(number)) {
        return (phrase){"NaN"};
    }
    phrase written = number > 0 ? (phrase){"Infinity"} : (phrase){"-Infinity"};
    if (isfinite(number)) {
        snprintf(written.text, sizeof written.text, "%s", number_write_real(number).text);
    }
    return written;
}

phrase demes_phrase_of_span(double start_time, double end_time)
{
    phrase span;
    snprintf(span.text, sizeof span.text, "from %.32s to %.32s", demes_phrase_of_number(start_time).text,
             demes_phrase_of_number(end_time).text);
    return span;
}
