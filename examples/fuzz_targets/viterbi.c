/* Viterbi as a fuzz target:  cc -O2 viterbi.c -lm -o viterbi && hmmadapters fuzz -- ./viterbi */
#define _POSIX_C_SOURCE 200809L
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The numbers under a key, row after row. A request is compact JSON, so no parser is needed. */
static double *numbers(const char *request, const char *key, size_t *count) {
    char *at = strchr(strstr(request, key), '[');
    double *values = malloc(strlen(at) * sizeof *values);
    int depth = 0;
    *count = 0;
    do {
        if (*at == '[') depth++, at++;
        else if (*at == ']') depth--, at++;
        else if (*at == ',' || *at == ' ') at++;
        else values[(*count)++] = strtod(at, &at);
    } while (depth);
    return values;
}

static double *logs(const char *request, const char *key, size_t *count) {
    double *values = numbers(request, key, count);
    for (size_t i = 0; i < *count; i++) values[i] = log(values[i]);
    return values;
}

int main(void) {
    char *request = NULL;
    size_t capacity = 0, K, T, cells;
    while (getline(&request, &capacity, stdin) > 0) {
        double *start = logs(request, "\"start\"", &K);
        double *transitions = logs(request, "\"transitions\"", &cells);
        double *emissions = logs(request, "\"emissions\"", &cells);
        double *observations = numbers(request, "\"observations\"", &T);
        double *score = malloc(T * K * sizeof *score);
        size_t *from = calloc(T * K, sizeof *from), *path = calloc(T, sizeof *path), symbols = cells / K;

        for (size_t t = 0; t < T; t++)
            for (size_t j = 0; j < K; j++) {
                double best = t ? -INFINITY : start[j];
                for (size_t i = 0; t && i < K; i++) {
                    double arriving = score[(t - 1) * K + i] + transitions[i * K + j];
                    if (arriving > best) best = arriving, from[t * K + j] = i;
                }
                score[t * K + j] = best + emissions[j * symbols + (size_t)observations[t]];
            }
        for (size_t j = 1; j < K; j++)
            if (score[(T - 1) * K + j] > score[(T - 1) * K + path[T - 1]]) path[T - 1] = j;
        for (size_t t = T - 1; t > 0; t--) path[t - 1] = from[t * K + path[t]];

        for (size_t t = 0; t < T; t++) printf("%s%zu", t ? "," : "{\"path\":[", path[t]);
        puts("]}");
        fflush(stdout);
        free(start), free(transitions), free(emissions), free(observations), free(score), free(from), free(path);
    }
    free(request);
    return 0;
}
