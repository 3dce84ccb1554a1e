/* final.png and animation.gif. */
#pragma once

#include "gpu/kinds/life/world.h"

bool life_write_png(life_world *world, job_run *run);

/* Its frames wait in a scratch file. */
typedef struct {
    life_box window; /* in the world's coordinates, and the same for every frame */
    int64_t frames;
} life_film;

/* Before the first frame is added: makes the window hold the world's extent too. */
bool life_film_widen(life_film *film, life_world *world, job_run *run);

bool life_film_add_frame(life_film *film, life_world *world, job_run *run);
bool life_film_write(const life_film *film, job_run *run);
