tuned += [shared_library('reel', kwargs: for_cpp[level]), shared_library('reel_c', kwargs: for_c[level])]
