#pragma once

// The input has a border of TAPS - 1, so that every output pixel has all of its neighbours.
#define INPUT_WIDTH (width + TAPS - 1)
#define INPUT_HEIGHT (height + TAPS - 1)
#define PIXEL(x, y) image[(size_t)(y)*INPUT_WIDTH + (x)]
