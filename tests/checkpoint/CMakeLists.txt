lockstep_test(checkpoint SOURCES api.c everything.c LIBRARIES embedding_support lockstep_runtime
              LABELS threads)
