# NLopt, for `thermolearn optimize`.
pkg_check_modules(NLOPT REQUIRED IMPORTED_TARGET nlopt_cxx)
target_link_libraries(thermolearn_host PUBLIC PkgConfig::NLOPT)
