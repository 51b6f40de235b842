"""The story that `lorelog demo` tells. Only the model is scripted: the processes, the crash and the memory are real."""
