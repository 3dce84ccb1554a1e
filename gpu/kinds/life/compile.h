#pragma once

#include "gpu/kinds/life/ops/compiled_rule.h"
#include "protocol/kinds/life/rule.h"

life_compiled_rule life_compile(const life_rule *rule);
