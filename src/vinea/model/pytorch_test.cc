#include "vinea/model/pytorch.h"

#include <gmock/gmock.h>

#include <cstdlib>
#include <fstream>

#include "vinea/core/error.h"
#include "vinea/core/testing.h"

namespace vinea {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::ThrowsMessage;

class FindPyTorchLibraryTest : public testing::Test {
 protected:
  void SetUp() override { std::ofstream(directory_ / "torch_version.txt") << "2.16\n"; }
  void TearDown() override { unsetenv("VINEA_TORCH_DIRECTORY"); }

  void InstallPyTorch(const std::string& version) {
    std::ofstream(directory_ / "version.py") << "__all__ = ['__version__', 'cuda']\n__version__ = '"
                                             << version << "'\ncuda = '2.16.0'\n";
    setenv("VINEA_TORCH_DIRECTORY", directory_.GetPath().c_str(), 1);
  }

  void ExpectPipCommand(const std::string& cause) {
    EXPECT_THAT([&] { return FindPyTorchLibrary(directory_.GetPath()); },
                ThrowsMessage<InputError>(
                    AllOf(HasSubstr(cause), HasSubstr("pip install \"vinea[train]\""))));
  }

  ScopedTestDirectory directory_;
};

TEST_F(FindPyTorchLibraryTest, AcceptsEveryBuildOfTheRequiredRelease) {
  for (const char* version : {"2.16.0", "2.16.1+cpu", "2.16.0+cu132"}) {
    InstallPyTorch(version);
    EXPECT_EQ(FindPyTorchLibrary(directory_.GetPath()), directory_ / "lib/libtorch.so");
  }
}

TEST_F(FindPyTorchLibraryTest, NamesThePipCommandWithoutPyTorch) {
  ExpectPipCommand("needs PyTorch 2.16, but none is installed");
}

TEST_F(FindPyTorchLibraryTest, NamesThePipCommandForAnotherRelease) {
  for (const std::string version : {"2.1.6", "2.15.0+cpu", "2.160.0"}) {
    InstallPyTorch(version);
    ExpectPipCommand("but " + version + " is installed");
  }
}

TEST_F(FindPyTorchLibraryTest, IgnoresPyTorchOutsideAWheel) {
  InstallPyTorch("2.15.0");
  std::filesystem::remove(directory_ / "torch_version.txt");
  EXPECT_EQ(FindPyTorchLibrary(directory_.GetPath()), std::nullopt);
}

}  // namespace
}  // namespace vinea
