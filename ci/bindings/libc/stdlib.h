/* Stands in for the system header, so that the output is the same on every machine. */
#pragma once
typedef __SIZE_TYPE__ size_t;
