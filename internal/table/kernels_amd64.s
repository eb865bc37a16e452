//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// LOAD_SLICES reads the first three arguments of every kernel. R8 is the slots and
// R9 their mask, the data runs from SI to R10, and DI is where records are written.
#define LOAD_SLICES \
	MOVQ slots_base+0(FP), R8 \
	MOVQ slots_len+8(FP), R9  \
	DECQ R9                   \
	MOVQ data_base+24(FP), SI \
	MOVQ data_len+32(FP), R10 \
	ADDQ SI, R10              \
	MOVQ out_base+48(FP), DI

// PROBE takes the next record, or goes to done if there is none or its key is 0. It leaves
// the key in BX, the value in CX and the slot's number in DX. It also writes the record
// at DI, so the record has missed if DI moves on. R12 must hold mixMultiplier.
#define PROBE \
	CMPQ  SI, R10          \
	JAE   done             \
	MOVQ  (SI), BX         \
	TESTQ BX, BX           \
	JZ    done             \
	MOVQ  8(SI), CX        \
	ADDQ  $16, SI          \
	MOVQ  seed+72(FP), AX  \
	XORQ  BX, AX           \
	MULQ  R12              \
	XORQ  AX, DX           \
	ADDQ  probe+80(FP), DX \
	ANDQ  R9, DX           \
	MOVQ  BX, (DI)         \
	MOVQ  CX, 8(DI)

// func sumCached(slots []records.Entry, data, evicted []byte) (size int)
TEXT ·sumCached(SB), NOSPLIT, $0-80
	LOAD_SLICES
	MOVQ $const_vacant, R11
	MOVQ $const_cacheMultiplier, R12

next:
	CMPQ SI, R10
	JAE  done
	MOVQ (SI), BX   // the key
	MOVQ 8(SI), CX  // the value
	ADDQ $16, SI
	CMPQ BX, R11
	JEQ  pass

	MOVQ BX, AX
	MULQ R12
	XORQ AX, DX
	ANDQ R9, DX
	SHLQ $4, DX
	ADDQ R8, DX     // the slot
	MOVQ (DX), AX
	MOVQ 8(DX), R13
	MOVQ AX, (DI)   // evicted, if DI moves on
	MOVQ R13, 8(DI)
	LEAQ 16(DI), R15
	ADDQ CX, R13
	CMPQ AX, R11
	CMOVQEQ DI, R15
	CMPQ AX, BX
	CMOVQEQ R13, CX
	CMOVQNE R15, DI
	MOVQ BX, (DX)
	MOVQ CX, 8(DX)
	JMP  next

pass:
	MOVQ BX, (DI)
	MOVQ CX, 8(DI)
	ADDQ $16, DI
	JMP  next

done:
	SUBQ evicted_base+48(FP), DI
	MOVQ DI, size+72(FP)
	RET

// func sumAtProbe(slots []records.Entry, data, missed []byte, seed, probe uint64) (taken, size, added int)
TEXT ·sumAtProbe(SB), NOSPLIT, $0-112
	LOAD_SLICES
	MOVQ $const_mixMultiplier, R12
	XORL R11, R11   // added

next:
	PROBE
	SHLQ $4, DX
	ADDQ R8, DX     // the slot
	LEAQ 16(DI), R15
	XORL R13, R13
	MOVQ (DX), AX
	CMPQ AX, $1     // carries if the slot is empty
	CMOVQCS BX, AX
	ADCQ $0, R11
	CMPQ AX, BX
	CMOVQNE R13, CX
	CMOVQNE R15, DI
	MOVQ AX, (DX)
	ADDQ CX, 8(DX)
	JMP  next

done:
	SUBQ data_base+24(FP), SI
	SUBQ missed_base+48(FP), DI
	MOVQ SI, taken+88(FP)
	MOVQ DI, size+96(FP)
	MOVQ R11, added+104(FP)
	RET

// func placeAtProbe(slots []records.Entry, data, missed []byte, seed, probe uint64, hits []hit) (taken, size, found int)
TEXT ·placeAtProbe(SB), NOSPLIT, $0-136
	LOAD_SLICES
	MOVQ hits_base+88(FP), R11
	MOVQ $const_mixMultiplier, R12

next:
	PROBE
	MOVQ DX, (R11)  // a hit, if R11 moves on
	MOVQ CX, 8(R11)
	SHLQ $4, DX
	ADDQ R8, DX     // the slot
	MOVQ (DX), AX
	MOVQ 8(DX), R13
	LEAQ 16(R11), R15
	CMPQ AX, BX
	CMOVQEQ R15, R11
	TESTQ AX, AX
	CMOVQEQ BX, AX
	CMOVQEQ CX, R13
	LEAQ 16(DI), R15
	CMPQ AX, BX
	CMOVQNE R15, DI
	MOVQ AX, (DX)
	MOVQ R13, 8(DX)
	JMP  next

done:
	SUBQ data_base+24(FP), SI
	SUBQ missed_base+48(FP), DI
	SUBQ hits_base+88(FP), R11
	SHRQ $4, R11
	MOVQ SI, taken+112(FP)
	MOVQ DI, size+120(FP)
	MOVQ R11, found+128(FP)
	RET
