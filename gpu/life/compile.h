#pragma once

#include "gpu/life/law.h"
#include "protocol/life/rule.h"

life_law life_compile(const life_rule *rule);
