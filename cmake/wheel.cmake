# cuBLAS and cuSOLVER are too large to go into a wheel. The GPU module also looks for them where NVIDIA's own wheels
# put them: in one folder for CUDA 13, and in one for each library before.
if(TARGET frond_cuda)
  set_property(TARGET frond_cuda APPEND PROPERTY INSTALL_RPATH
               $ORIGIN/../nvidia/cu13/lib $ORIGIN/../nvidia/cublas/lib $ORIGIN/../nvidia/cusolver/lib)
endif()
