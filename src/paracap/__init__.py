"""Turn a video into a timed, coherent paragraph."""
