test('io', executable('io', 'xtensor.cpp', dependencies: [reel_dep, catch2_dep, xtensor_dep]))
