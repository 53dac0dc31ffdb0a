/* The decoders, one for each kind of trace. decoding.c chooses among them. */
#ifndef DECODE_FORMATS_FORMATS_H
#define DECODE_FORMATS_FORMATS_H

#include "decode/pipeline/decoder.h"

extern const struct decoder samples_decoder;
extern const struct decoder intel_pt_decoder;
extern const struct decoder intel_bts_decoder;
extern const struct decoder arm_spe_decoder;
extern const struct decoder cs_etm_decoder;

#endif
