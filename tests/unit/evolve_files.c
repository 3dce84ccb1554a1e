/* The files that `evolve` writes, and going on from one. */
#include "tests/unit/evolve.h"

#include <gif_lib.h>
#include <png.h>

#define RAMP                                                                                                 \
    "'cells':[2,1],'dt':0.5,'steps':7,'every':3,'fields':{'u':{'initial':'i','rate':2},'v':{'value':'-u*u'}" \
    "}"

DEVICE_TEST(evolve_files, a_record_is_made_at_the_start_at_each_multiple_and_at_the_end)
{
    evolved(RAMP ",'show':'v','measure':{'=sum, in all':'4*u','gap':'log(step - "
                 "1)*0'},'files':['default','frames.npy']");
    assert_text(engine_file("series.csv").bytes,
                "step,time,u.mean,u.min,u.max,v.mean,v.min,v.max,\"'=sum, in all\",gap\n"
                "0,0,0.5,0,1,-0.5,-1,0,1,\n"
                "3,1.5,3.5,3,4,-12.5,-16,-9,7,0\n"
                "6,3,6.5,6,7,-42.5,-49,-36,13,0\n"
                "7,3.5,7.5,7,8,-56.5,-64,-49,15,0\n");
    const double frames[] = {-0.0, -1, -9, -16, -36, -49, -49, -64};
    cr_assert_arr_eq(array_in("frames.npy"), frames, sizeof frames);
    assert_contains(engine_file("frames.npy").bytes + 10, "(4, 1, 2, )");
}

DEVICE_TEST(evolve_files, more_records_than_wait_at_once_are_all_written)
{
    engine_run("{'kind':'evolve','cells':1,'steps':3000,'every':1,'files':['series.csv'],'fields':{'u':{'"
               "next':'u + 1'}}}",
               5000);
    const char *row = strchr(engine_file("series.csv").bytes, '\n') + 1;
    for (int step = 0; step <= 3000; step++) {
        const char *const expected = text_of("%d,%d,%d,%d,%d\n", step, step, step, step, step);
        if (strncmp(row, expected, strlen(expected)) != 0) {
            cr_assert_fail("row %d is %.40s", step, row);
        }
        row += strlen(expected);
    }
    assert_text(row, "");
}

static GifFileType *read_animation(void)
{
    GifFileType *const gif = DGifOpenFileName(write_scratch("film.gif", engine_file("animation.gif")), NULL);
    cr_assert(gif != NULL && DGifSlurp(gif) == GIF_OK);
    return gif;
}

/* 70 frames are more than are compressed at once. */
DEVICE_TEST(evolve_files, the_animation_has_one_colour_scale_and_y_up)
{
    const json_t *const result =
        evolved("'cells':[3,2],'steps':69,'every':1,'image_size':9,'files':['animation.gif'],"
                "'fields':{'u':{'initial':'117*j','next':'u + 2'}}");
    assert_json(at(result, "animation_range"), "[0.0, 255.0]");
    GifFileType *const gif = read_animation();
    cr_assert(gif->ImageCount == 70 && gif->SWidth == 9 && gif->SHeight == 6);
    cr_assert_arr_eq(gif->SavedImages[0].ExtensionBlocks[0].Bytes, "NETSCAPE2.0", 11);
    for (int frame = 0; frame < gif->ImageCount; frame++) {
        static const int ROWS[] = {117, 117, 78, 39, 0, 0};
        for (int pixel = 0; pixel < 9 * 6; pixel++) {
            if (gif->SavedImages[frame].RasterBits[pixel] != ROWS[pixel / 9] + 2 * frame) {
                cr_assert_fail("pixel %d of frame %d", pixel, frame);
            }
        }
    }
    DGifCloseFile(gif, NULL);
}

/* With one frame, the two have the same scale. The first grid is enlarged, and the second reduced. */
DEVICE_TEST(evolve_files, a_frame_is_the_final_picture)
{
    const char *const grids[] = {"[7,5,3]", "[150,101,3]"};
    for (size_t i = 0; i < COUNT_OF(grids); i++) {
        evolved(
            text_of("'cells':%s,'steps':0,'every':1,'image_size':40,'files':['final.png','animation.gif'],"
                    "'show':'v','fields':{'u':{},'v':{'initial':'if(k == 1, sin(5*x) + y, 0)'}}",
                    grids[i]));
        const blob file = engine_file("final.png");
        png_image picture = {.version = PNG_IMAGE_VERSION};
        uint8_t shades[40 * 40];
        uint8_t colours[256][3];
        cr_assert(png_image_begin_read_from_memory(&picture, file.bytes, file.length));
        cr_assert(png_image_finish_read(&picture, NULL, shades, 0, colours));
        GifFileType *const gif = read_animation();
        cr_assert(gif->ImageCount == 1 && gif->SWidth == 40 && gif->SHeight == (int)picture.height);
        cr_assert_arr_eq(gif->SColorMap->Colors, colours, sizeof colours);
        int largest_difference = 0;
        for (int pixel = 0; pixel < 40 * gif->SHeight; pixel++) {
            largest_difference =
                (int)greater(largest_difference, abs(gif->SavedImages[0].RasterBits[pixel] - shades[pixel]));
        }
        cr_assert(largest_difference <= 1 && shades[12] > 245 && shades[40 * gif->SHeight - 2] < 10);
        DGifCloseFile(gif, NULL);
    }
}

DEVICE_TEST(evolve_files, the_vti_file_has_every_field)
{
    evolved("'cells':[17,2],'size':34,'steps':0,'precision':'fp32','files':['final.vti'],"
            "'fields':{'u':{'initial':1},'v':{'value':'i + 17*j'}}");
    const blob file = engine_file("final.vti");
    assert_contains(
        file.bytes,
        "Name=\"v\" type=\"Float32\" NumberOfComponents=\"1\" format=\"appended\" offset=\"144\"");
    assert_contains(file.bytes, "Spacing=\"2 2 1\"");
    float values[34];
    memcpy(values, strstr(file.bytes, "\n_") + 2 + 144 + 8, sizeof values);
    for (int place = 0; place < 34; place++) {
        assert_near(values[place], place, 0);
    }
}

#define REACTION(initial_u, initial_v, steps)              \
    "'cells':[19,5,3],'size':19,'dt':0.1,'steps':" steps   \
    ",'method':'heun','fields':{'u':{'initial':" initial_u \
    ",'rate':'laplace(u) - w'},'w':{'value':'u*v'},'v':{'initial':" initial_v ",'rate':'dz(w)'}}"

DEVICE_TEST(evolve_files, a_job_goes_on_from_anothers_final_fields)
{
    const json_t *const whole = evolved(REACTION("'sin(x*y)'", "'cos(z + x)'", "9"));
    evolved(REACTION("'sin(x*y)'", "'cos(z + x)'", "4"));
    const char *const path = write_scratch("earlier.npy", engine_file("final.npy"));
    engine_give_file("fields.u.initial", path);
    engine_give_file("fields.v.initial", path);
    assert_same_json(at(evolved(REACTION("{'upload':1}", "{'upload':1}", "5")), "fields"),
                     at(whole, "fields"));
}

/* The array is longer than what is read at a time. */
DEVICE_TEST(evolve_files, a_stack_of_fields_may_be_in_either_order)
{
    const size_t count = (size_t)3 * 200 * 301;
    float *const values = kept(must_allocate(count * sizeof *values));
    for (size_t place = 0; place < count; place++) {
        values[place] = (float)place;
    }
    for (int is_fortran = 0; is_fortran < 2; is_fortran++) {
        const blob stack = npy_of("<f4", is_fortran, "3, 200, 301", values, count * sizeof *values);
        engine_give_file("fields.w.initial", write_scratch(text_of("stack%d", is_fortran), stack));
        const json_t *const result =
            evolved(text_of("'cells':[301,200],'steps':0,'files':[],'fields':{'u':{},'v':{},'w':{'initial':{'"
                            "upload':1}}},'measure':{'wrong':'w != %s'}",
                            is_fortran ? "2 + 3*(j + 200*i)" : "i + 301*(j + 200*2)"));
        assert_near(number_at(result, "measures.wrong"), 0, 0);
    }
}
