#pragma once

#include "gpu/kinds/life/law.h"
#include "protocol/kinds/life/rule.h"

life_law life_compile(const life_rule *rule);
